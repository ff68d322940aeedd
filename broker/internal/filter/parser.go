package filter

import (
	"bytes"
	"fmt"
	"strconv"
	"unicode/utf8"
)

// maxDepth bounds the stack that parsing and evaluation use. Chains of AND or OR add no depth.
const maxDepth = 100

// parser reads this grammar, which lists the loosest binding first:
//
//	or         = and {OR and}
//	and        = equality {AND equality}
//	equality   = comparison {(= | <>) comparison | IS [NOT] NULL}
//	comparison = unary {(< | <= | > | >=) unary | [NOT] BETWEEN unary AND unary
//	             | [NOT] IN (string {, string}) | [NOT] (CONTAINS | STARTSWITH | ENDSWITH) string}
//	unary      = (+ | - | NOT) unary | (or) | TRUE | FALSE | NULL | string | number | property
//
// It remembers its first error and from then on sees only the end of the text.
type parser struct {
	lexer
	current token
	depth   int
	err     error
}

// parse ignores whatever follows a complete condition, as Apache RocketMQ
// does: subscriptions with a stray bracket at the end are in use.
func parse(source string) (expression, error) {
	p := &parser{lexer: lexer{source: source}}
	p.advance()
	start := p.current
	condition := p.condition(start, p.or())
	return condition, p.err
}

func (p *parser) fail(at token, format string, args ...any) {
	if p.err == nil {
		position := utf8.RuneCountInString(p.source[:at.offset]) + 1
		p.err = fmt.Errorf("SQL92 error at character %d: %s", position, fmt.Sprintf(format, args...))
	}
	p.current = token{kind: tokenEnd}
}

func (p *parser) advance() token {
	passed := p.current
	if p.err == nil {
		if p.current = p.next(); p.current.kind == tokenInvalid {
			p.fail(p.current, "%s", p.current.text)
		}
	}
	return passed
}

func (p *parser) accept(symbol string) bool {
	if p.symbol() != symbol {
		return false
	}
	p.advance()
	return true
}

func (p *parser) expect(symbol string) {
	if !p.accept(symbol) {
		p.fail(p.current, "expected %s, found %s", symbol, p.current)
	}
}

// symbol is the current operator or keyword, or "".
func (p *parser) symbol() string {
	if p.current.kind != tokenSymbol {
		return ""
	}
	return p.current.text
}

func (p *parser) deepen() {
	if p.depth++; p.depth > maxDepth {
		p.fail(p.current, "nested more than %d deep", maxDepth)
	}
}

func (p *parser) restoreDepth(depth int) { p.depth = depth }

func (p *parser) or() expression  { return p.chain("OR", true, p.and) }
func (p *parser) and() expression { return p.chain("AND", false, p.equality) }

func (p *parser) chain(keyword string, decider bool, operand func() expression) expression {
	start := p.current
	first := operand()
	if p.symbol() != keyword {
		return first
	}
	operands := []expression{p.condition(start, first)}
	for p.accept(keyword) {
		start = p.current
		operands = append(operands, p.condition(start, operand()))
	}
	return junction{decider, operands}
}

func (p *parser) equality() expression {
	defer p.restoreDepth(p.depth)
	left := p.comparison()
	for {
		operator := p.current
		switch {
		case p.accept("="), p.accept("<>"):
			right := p.comparison()
			p.checkEquatable(operator, left, right)
			left = negateIf(operator.text == "<>", equality{left, right})
		case p.accept("IS"):
			negated := p.accept("NOT")
			p.expect("NULL")
			left = negateIf(negated, equality{left, constant{null}})
		default:
			return left
		}
		p.deepen()
	}
}

func (p *parser) checkEquatable(operator token, left, right expression) {
	l, leftConstant := left.(constant)
	r, rightConstant := right.(constant)
	switch {
	case leftConstant && l.kind == kindNull, rightConstant && r.kind == kindNull:
		p.fail(operator, "%s cannot compare with NULL: write IS NULL or IS NOT NULL", operator.text)
	case leftConstant && rightConstant && l.kind == kindBool && r.kind != kindBool:
		p.fail(operator, "%s cannot compare TRUE or FALSE with a string or a number", operator.text)
	}
}

var substringTests = map[string]func(text, pattern []byte) bool{
	"CONTAINS":   bytes.Contains,
	"STARTSWITH": bytes.HasPrefix,
	"ENDSWITH":   bytes.HasSuffix,
}

func (p *parser) comparison() expression {
	defer p.restoreDepth(p.depth)
	left := p.unary()
	for {
		negated := p.accept("NOT")
		operator, symbol := p.current, p.symbol()
		_, orders := orderings[symbol]
		switch {
		case orders && !negated:
			p.advance()
			left = p.ordering(operator, left, symbol, p.unary())
		case p.accept("BETWEEN"):
			left = p.between(operator, left, negated)
		case p.accept("IN"):
			left = negateIf(negated, p.membership(operator, left))
		case substringTests[symbol] != nil:
			p.advance()
			left = substring{left, []byte(p.stringLiteral()), substringTests[symbol], negated}
		case negated:
			p.fail(operator, "expected BETWEEN, IN, CONTAINS, STARTSWITH or ENDSWITH after NOT, found %s", operator)
		default:
			return left
		}
		p.deepen()
	}
}

func (p *parser) ordering(operator token, left expression, symbol string, right expression) expression {
	if !mayBeNumber(left) || !mayBeNumber(right) {
		p.fail(operator, "%s compares only numbers and properties", operator.text)
	}
	return ordering{left, right, orderings[symbol]}
}

func mayBeNumber(e expression) bool {
	switch e := e.(type) {
	case constant:
		return e.isNumber()
	case property, minus:
		return true
	}
	return false
}

func (p *parser) between(operator token, subject expression, negated bool) expression {
	low := p.unary()
	p.expect("AND")
	high := p.unary()
	l, lowConstant := low.(constant)
	h, highConstant := high.(constant)
	within := junction{false, []expression{p.ordering(operator, subject, ">=", low), p.ordering(operator, subject, "<=", high)}}
	if order, _ := compareNumbers(l.value, h.value); lowConstant && highConstant && order > 0 && !negated {
		p.fail(operator, "BETWEEN needs its lower bound first")
	}
	return negateIf(negated, within)
}

func (p *parser) membership(operator token, subject expression) expression {
	name, ok := subject.(property)
	if !ok {
		p.fail(operator, "IN needs a property on its left")
	}
	p.expect("(")
	set := stringSet{p.stringLiteral(): true}
	for p.accept(",") {
		set[p.stringLiteral()] = true
	}
	p.expect(")")
	return membership{name, set}
}

func (p *parser) stringLiteral() string {
	if p.current.kind != tokenString {
		p.fail(p.current, "expected a string in single quotes, found %s", p.current)
	}
	return p.advance().text
}

func (p *parser) unary() expression {
	defer p.restoreDepth(p.depth)
	p.deepen()
	switch {
	case p.accept("+"):
		return p.unary()
	case p.accept("-"):
		return p.minus()
	case p.accept("NOT"):
		start := p.current
		return not{p.condition(start, p.unary())}
	case p.accept("("):
		inner := p.or()
		p.expect(")")
		return inner
	case p.accept("TRUE"):
		return constant{boolean(true)}
	case p.accept("FALSE"):
		return constant{boolean(false)}
	case p.accept("NULL"):
		return constant{null}
	}
	return p.operand()
}

// minus refuses a condition, which would always give NULL. Allowing it would
// also let nested BETWEENs double the work of evaluation at each level.
func (p *parser) minus() expression {
	start := p.current
	operand := p.unary()
	if _, isConstant := operand.(constant); !isConstant && !mayBeNumber(operand) {
		p.fail(start, "a condition cannot be negative: write NOT")
	}
	return minus{operand}
}

func (p *parser) operand() expression {
	switch t := p.advance(); t.kind {
	case tokenProperty:
		return property(t.text)
	case tokenString:
		return constant{value{kind: kindText, text: []byte(t.text)}}
	case tokenInteger:
		for _, k := range []kind{kindInt32, kindInt64} {
			if v := readInteger([]byte(t.text), k); v.isNumber() {
				return constant{v}
			}
		}
		p.fail(t, "%s does not fit in 64 bits", t)
	case tokenFloat:
		f, err := strconv.ParseFloat(t.text, 64)
		if err == nil && f > 0 {
			return constant{value{kind: kindFloat, float: f}}
		}
		p.fail(t, "the float %s is out of range (write zero as 0)", t)
	default:
		p.fail(t, "expected a property or a value, found %s", t)
	}
	return constant{null}
}

// condition checks that e, which began at start, gives TRUE, FALSE or UNKNOWN.
func (p *parser) condition(start token, e expression) expression {
	if name, ok := e.(property); ok {
		return bareProperty{name}
	}
	if c, ok := e.(constant); mayBeNumber(e) || ok && c.kind == kindText {
		p.fail(start, "expected a condition, found a string or a number")
	}
	return e
}

func negateIf(negated bool, e expression) expression {
	if negated {
		return not{e}
	}
	return e
}
