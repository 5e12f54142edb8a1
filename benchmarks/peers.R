# Time one R peer for speed.py:  Rscript peers.R PEER DATA ANSWER
# DATA and ANSWER are raw doubles. The median time in seconds goes to standard output.
arguments <- commandArgs(trailingOnly = TRUE)
y <- readBin(arguments[2], "double", file.size(arguments[2]) / 8)
x <- seq_along(y) / length(y)

peer <- switch(arguments[1],
  KernSmooth = function() {
    curve <- KernSmooth::locpoly(x, y, bandwidth = KernSmooth::dpill(x, y))
    approx(curve$x, curve$y, x)$y
  },
  smooth.spline = function() fitted(smooth.spline(x, y)),
  mgcv = function() fitted(mgcv::bam(y ~ s(x, bs = "cr", k = 40), discrete = TRUE)),
  tseries = function() coef(tseries::garch(y, trace = FALSE))[2:3],
  arima = function() coef(arima(y, c(1, 0, 1), method = "CSS"))[1:2],
  fGarch = {
    suppressMessages(library(fGarch))
    function() coef(garchFit(~ arma(1, 1) + garch(1, 1), y, trace = FALSE))[c(2, 3, 5, 6)]
  }
)

writeBin(as.double(peer()), arguments[3])
times <- c()
while (length(times) < 3 || sum(times) < 0.5) {
  start <- Sys.time()
  peer()
  times <- c(times, as.double(Sys.time() - start, units = "secs"))
}
cat(median(times))
