"""Every tuning constant of the default trend, with its reason. docs/trend-model.md states their model."""

# Blocks.

# Only the noise's slow end matters to a trend. With more blocks, fast cycles and gusts decide which noise
# fits.
BLOCKS = 128
# Bounds the work, whatever the gaps, the timescale or the detail.
MOST_BLOCKS = 4096
# Enough to follow a wave of that period, and to see the noise above it.
BLOCKS_PER_TIMESCALE = 8
# A curve that spends this much freedom in one block has detail that the blocks cannot show, and gets finer
# ones.
CROWDED = 0.6

# The prior on the noise.

# Relative. That of white noise is for one value to a block. Alternating and swinging noises are the rare
# ones.
NOISE_SHARES = {"white": 0.38, "exponential": 0.5, "smooth": 0.11, "long": 0.25, "rare": 0.03}
# As a share of the span. A longer memory cannot be told from a trend.
LONGEST_MEMORY = 1 / 8
# The same for smooth and swinging noises, which would otherwise pass for any peak or wave of the trend.
LONGEST_SMOOTH_MEMORY = 1 / 32
# A memory's probability falls as this power of its length, as real noise gets rarer at each doubling.
MEMORY_FALL = 0.5
# Long memory adds a part that lasts this many longest memories, with this share of the variance. It hardly
# moves the curve, and is most of the doubt about its level and slope.
SLOW_MEMORY, SLOW_SHARE = 4.0, 0.18
# Shares of white noise on top of a correlated one. A larger share would let a bump pass for noise.
WHITE_SHARES = (0.05, 0.3)
# Of a swinging noise, for each radian: it keeps its phase for about one turn.
DAMPING = 0.15
# The odds on a random walk where nothing else is known. More would take thirty years of warming for one.
WALK_ODDS = 0.1
# So many steps show their size, and whether they add up as a walk's do. The second check needs its square.
STEP_RUN = 8

# The prior on the trend.

# More would help flat series, at the cost of taking curves for noise.
LINE_SHARE = 0.18
# A curve's cutoff, in half-cycles over the span, is log-normal with this median and this spread. Slower
# cutoffs are much like the line, and faster ones are dear.
USUAL_WIGGLES, WIGGLE_SPREAD = 10.0, 0.7
# The fastest cutoff, in half-cycles a block. Something must be left above it to measure the noise.
FINEST = 1 / 3
# Half the curves are nearly waves, with this pole as a multiple of their cutoff. They suit very smooth
# trends.
WAVE_POLE = 0.1 + 0.6j
# Of the change in log stiffness over one degree of freedom of the curve: enough to free a peak or a step.
STIFFNESS_VARIANCE = 4.0

# The prior on steps.

# The odds on one more step, beside a line and beside a curve. Steps and bends are rival accounts of a change,
# and a series seldom needs both.
STEP_ODDS = (0.3, 0.03)
# The scale of Cauchy's law for its size, in the series' spread about its line. A clean step is four of those.
STEP_SIZE = 2.0
# A level lasts so many blocks. A shorter one is a burst of the noise.
SHORTEST_LEVEL = 4
# Bounds the search.
MOST_STEPS = 8
# The share of steps that come between two values. The rest take up to a block, and show no jump.
ABRUPT = 0.5
# The degrees of freedom that Student's law for the changes from value to value may have. Real changes are
# never quite normal.
JUMP_FREEDOMS = (0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 8.0, 12.0)

# The prior on cycles.

# As for a step, the scale of a doubtful cycle's cosine and sine. It has even odds.
CYCLE_SIZE = 0.5
# The odds that a wave drifts. A cycle has five, and most cycles hold still.
DRIFT_ODDS = 0.05
# Its variance over the record, in squared standard errors of the wave's constant size: each is as likely.
DRIFT_STRENGTHS = tuple(3.0**power for power in range(1, 12))
# Beside the size of the whole shape. Two let the peak move, sharpen and lean.
DRIFTING_HARMONICS = 2
# With fewer runs of turns, a drift cannot be told from their scatter.
FEWEST_RUNS = 6

# How closely the posterior is computed.

# Between neighbouring cutoffs. The evidence for a sharp one changes within an octave.
CUTOFF_RATIO = 2**0.5
# The fewest and the most steps of scoring for the stiffness. It goes on while the evidence grows e-fold.
STIFFNESS_STEPS = (4, 20)
# Drawn from the mixture to stand for it, which costs about 1% of its variance.
COMPONENTS = 64
# So many noises are drawn to have a stiffness that varies.
VARIED_NOISES = 32
# The noise's orders and the shocks' law are learnt from at most this many values.
SAMPLE = 8192

# The working response.

# The shocks' score may bend at these quantiles, at their mirror images and at the median.
BENDS = (0.03, 0.2)
# The bends give back this many times what chance would gain, so Gaussian noise seldom gets any.
SHRINKAGE = 2.5
# The score for the volatility is that of Student's law with these degrees of freedom, typical of real shocks.
SCALE_FREEDOM = 8.0
# The odds that the gap of a noise which looks symmetric is constant, and that it is zero.
STEADY_GAP_ODDS = 8.0
# The prior variance of a gap that is not, in squared standard errors.
GAP_SIZE = 20.0

# Which cells of a map leave the shared posterior for the full fit.

# Those with such odds on a step. The shared scan is rough, so it is less than even.
SHARED_STEP_ODDS = 0.2
# Those whose sharpest change is so many times the next, which normal noise seldom gives.
SHARED_JUMP = 1.5
# Those whose cycle grows or shrinks by so many standard errors.
SHARED_GROWTH = 3.0
# Those whose shocks hold so many times a normal law's information. Under it, least squares gives an interval
# at most about a quarter wider.
SHARED_INFORMATION = 1.5
# A chance of a walk that is this near a half is worked out again, as the full fit would.
SHARED_WALK_MARGIN = 0.45

# Rare things.

# The largest share that counts as negligible: of gross errors, of ties, or of a branch of the posterior.
RARE = 0.1
# A gross error lies this many times further from its neighbours than any value that is kept.
WILD = 4.0
