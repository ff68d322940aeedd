package filter

import "github.com/rocketlet/rocketlet/remoting/message"

type expression interface {
	evaluate(message.Properties) value
}

type stringSet map[string]bool

type constant struct{ value }

func (c constant) evaluate(message.Properties) value { return c.value }

type property string

// An empty property counts as missing: Java clients never show one to a consumer either.
func (name property) evaluate(p message.Properties) value {
	if text := p.Get(string(name)); len(text) > 0 {
		return value{kind: kindText, text: text}
	}
	return null
}

// bareProperty is a property used as a condition. It is never TRUE, whatever it holds.
type bareProperty struct{ name property }

func (b bareProperty) evaluate(p message.Properties) value {
	if b.name.evaluate(p).kind == kindNull {
		return null
	}
	return boolean(false)
}

type minus struct{ operand expression }

func (m minus) evaluate(p message.Properties) value {
	v := m.operand.evaluate(p)
	if !v.isNumber() && v.kind != kindFailure {
		return null
	}
	v.integer, v.float = -v.integer, -v.float
	return v
}

type not struct{ operand expression }

func (n not) evaluate(p message.Properties) value {
	v := n.operand.evaluate(p)
	v.truth = !v.truth
	return v
}

// junction is a chain of ORs, which TRUE decides, or of ANDs, which FALSE decides.
type junction struct {
	decider  bool
	operands []expression
}

func (j junction) evaluate(p message.Properties) value {
	result := boolean(!j.decider)
	for _, operand := range j.operands {
		switch v := operand.evaluate(p); {
		case v.kind == kindFailure || v.is(j.decider):
			return v
		case v.kind == kindNull:
			result = null
		}
	}
	return result
}

type equality struct{ left, right expression }

func (e equality) evaluate(p message.Properties) value {
	return equal(e.left.evaluate(p), e.right.evaluate(p))
}

// orderings gives, for each operator, its result when the left side is less, equal and greater.
var orderings = map[string][3]bool{
	"<":  {true, false, false},
	"<=": {true, true, false},
	">=": {false, true, true},
	">":  {false, false, true},
}

type ordering struct {
	left, right expression
	results     [3]bool
}

func (o ordering) evaluate(p message.Properties) value {
	left := o.left.evaluate(p)
	if left.kind == kindNull || left.kind == kindFailure {
		return left
	}
	right := o.right.evaluate(p)
	if right.kind == kindNull {
		return null
	}
	order, ok := compareNumbers(left, right)
	if !ok {
		return failure
	}
	return boolean(o.results[order+1])
}

type membership struct {
	name property
	set  stringSet
}

func (m membership) evaluate(p message.Properties) value {
	v := m.name.evaluate(p)
	if v.kind == kindNull {
		return null
	}
	return boolean(m.set[string(v.text)])
}

// substring is FALSE, negated or not, without text to search or a pattern to find.
type substring struct {
	operand expression
	pattern []byte
	found   func(text, pattern []byte) bool
	negated bool
}

func (s substring) evaluate(p message.Properties) value {
	if len(s.pattern) == 0 {
		return boolean(false)
	}
	v := s.operand.evaluate(p)
	if v.kind == kindFailure {
		return v
	}
	return boolean(v.kind == kindText && s.found(v.text, s.pattern) != s.negated)
}
