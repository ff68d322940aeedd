package report

// Goal bounds Rocketlet's median, or its ratio to Apache's.
type Goal struct {
	Metric Metric  `json:"metric"`
	Bound  float64 `json:"bound"`
	Ratio  bool    `json:"ratio,omitempty"`
	AtMost bool    `json:"atMost,omitempty"`
	// Flush limits the goal to one mode.
	Flush Flush `json:"-"`
}

func (g Goal) String() string {
	text := "≥ " + Number(g.Bound)
	if g.AtMost {
		text = "≤ " + Number(g.Bound)
	}
	if g.Ratio {
		text += "x"
	}
	return text
}

// Verdict says whether goals were met.
type Verdict string

// The verdicts.
const (
	Unjudged Verdict = "-" // there is no goal, or a side that it needs was not run
	Met      Verdict = "yes"
	Missed   Verdict = "NO"
	Failed   Verdict = "FAILED"
)

// Judge is Met only if all the goals are.
func (r *Result) Judge(goals ...Goal) Verdict {
	if r.Error != "" {
		return Failed
	}
	verdict := Met
	if len(goals) == 0 {
		verdict = Unjudged
	}
	for _, goal := range goals {
		value, ok := r.figure(goal)
		switch {
		case !ok:
			verdict = Unjudged
		case goal.AtMost && value > goal.Bound, !goal.AtMost && value < goal.Bound:
			return Missed
		}
	}
	return verdict
}

func (r *Result) figure(goal Goal) (value float64, ok bool) {
	if goal.Ratio {
		return r.Ratio(goal.Metric, Apache)
	}
	if ours := r.Samples[Rocketlet][goal.Metric]; len(ours) > 0 {
		return Median(ours), true
	}
	return 0, false
}
