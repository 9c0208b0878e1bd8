package calllist

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Parse reads the text of a list. An error says where it is, and what was expected.
func Parse(text string) (List, error) {
	p := parser{scanner: scanner{text: strings.TrimPrefix(text, "\ufeff")}}
	p.next()
	list := p.list(0)
	if p.token != "" {
		p.fail("no block is open")
	}
	if p.err != nil {
		return nil, p.err
	}
	return list, nil
}

// Check says what is wrong with a list that a person wrote, though it could be run.
func (l List) Check() error {
	names, fed := l.Names(), false
	for s := range l.All() {
		used := []string{s.To.Name}
		for _, v := range s.Args {
			used, fed = append(used, v.Place.Name), fed || v.Kind.GivesInput()
		}
		for _, name := range used {
			if name != "" && !slices.Contains(names, name) {
				return fmt.Errorf("nothing sets %[1]s; set it with %[1]s = f(...) or f(&%[1]s), or write a constant as its number", name)
			}
		}
	}
	if !fed {
		return errors.New("no call takes the input; pass data and size, string, path, file or fd")
	}
	return nil
}

type parser struct {
	scanner
	steps int
}

func (p *parser) list(depth int) (list List) {
	for p.token != "" && p.token != "}" {
		if p.take(";") {
			continue
		}
		if p.steps++; p.steps > MaxSteps {
			p.fail("a list may have %d steps", MaxSteps)
		}
		if p.token == string(If) || p.token == string(While) {
			list = append(list, p.block(depth))
			continue
		}
		list = append(list, p.action())
		if p.token != "" && p.token != "}" && !p.afterBreak {
			p.expect(";")
		}
	}
	return list
}

func (p *parser) block(depth int) Step {
	if depth == MaxDepth {
		p.fail("blocks may be %d deep", MaxDepth)
	}
	block := Block(p.next())
	p.expect("(")
	if ahead := *p; block == If && isName(p.token) && !isReserved(p.token) && ahead.take(p.token, ")") {
		return p.body(Step{Args: []Value{p.value()}, Block: If, Test: "!="}, depth)
	}
	bracketed := !p.atCast() && p.take("(") // as C has it around an assignment
	s := p.action()
	if s.Function == "" {
		p.fail("the condition must be a call")
	}
	if bracketed {
		p.expect(")")
	}
	if s.Block, s.Test = block, "!="; slices.Contains(Tests, Test(p.token)) {
		if s.Test = Test(p.next()); !p.take("NULL") {
			s.Than = int32(p.integer("a number of 32 bits", math.MinInt32, math.MaxInt32))
		}
	}
	return p.body(s, depth)
}

func (p *parser) body(s Step, depth int) Step {
	p.expect(")")
	p.expect("{")
	s.Body = p.list(depth + 1)
	p.expect("}")
	return s
}

func (p *parser) action() (s Step) {
	if !p.atCall() {
		if !isName(p.token) {
			p.fail("expected a call, such as parse(data, size)")
		}
		s.To = p.place()
		if !p.take("=") {
			p.fail(`expected "(" or "="; a name needs no type`)
		}
		if !p.atCall() {
			s.Args = []Value{p.value()}
			return s
		}
	}
	s.Cast, s.Function = p.cast(), p.function()
	p.expect("(")
	for p.err == nil && !p.take(")") {
		if len(s.Args) > 0 && !p.take(",") {
			p.fail(`expected "," or ")"`)
		}
		if len(s.Args) == MaxArgs {
			p.fail("a call may have %d arguments", MaxArgs)
		}
		s.Args = append(s.Args, p.value())
	}
	if IsBuiltIn(s.Function) && len(s.Args) != 2 {
		p.fail("%s takes 2 arguments", s.Function)
	}
	if s.Cast == Struct && len(s.Args) == 0 {
		p.fail("after (struct), the first argument is room for the result")
	}
	return s
}

func (p *parser) cast() Cast {
	for _, c := range []Cast{Char, Int, Double, Struct} {
		if p.token == "(" && p.take("(", string(c), ")") {
			return c
		}
	}
	return ""
}

// atCast and atCall look ahead, in a copy.
func (p *parser) atCast() bool {
	ahead := *p
	return ahead.cast() != ""
}

func (p *parser) atCall() bool {
	ahead := *p
	return p.atCast() || (isString(p.token) || IsBuiltIn(p.token) || isName(p.token) && !isReserved(p.token)) && ahead.take(p.token, "(")
}

func (p *parser) function() string {
	switch {
	case isName(p.token), IsBuiltIn(p.token):
		return p.next()
	case isString(p.token) && p.token != `""`:
		return p.quoted()
	}
	p.fail("expected the name of a function")
	return ""
}

func (p *parser) place() (at Place) {
	if isReserved(p.token) {
		p.fail("%s has a meaning of its own; choose another name, or put a function's name in double quotes", p.token)
	} else if !isName(p.token) || strings.Contains(p.token, ":") {
		p.fail("expected a name")
	}
	at.Name = p.next()
	if p.token == "." || p.token == "-" || p.token == "[" {
		p.fail("write a field by its offset and size in bytes, as in %s@8:4", at.Name)
	}
	if at.IsField = p.take("@"); at.IsField {
		at.Offset = int(p.integer("a field's offset in bytes", 0, MaxNew))
		if p.take(":") {
			if !slices.Contains([]string{"1", "2", "4", "8"}, p.token) {
				p.fail("a field's size is 1, 2, 4 or 8")
			}
			at.Size, _ = strconv.Atoi(p.next())
		}
	}
	return at
}

func (p *parser) value() Value {
	wide := p.take("(", "int64", ")")
	v := p.plainValue()
	if v.Wide = wide; wide && v.Kind != Number && v.Kind != Size && v.Kind != Variable && v.Kind != Index {
		p.fail("only an integer can follow (int64)")
	}
	return v
}

func (p *parser) plainValue() Value {
	kind, isWord := kinds[p.token]
	switch {
	case isWord:
		p.next()
		return p.operands(kind)
	case p.take("NULL"):
		return Value{}
	case p.take("&"):
		return Value{Kind: Address, Place: p.place()}
	case p.atCall():
		p.fail("a call cannot be an argument; name its result first, as in x = f(); g(x)")
	case isString(p.token):
		return Value{Kind: Literal, Text: p.quoted()}
	case isNumber(p.token):
		return p.number()
	case isName(p.token):
		return Value{Kind: Variable, Place: p.place(), OrZero: p.take("?")}
	}
	p.fail("expected an argument, such as data, size, string, path, a number, a name or &name")
	return Value{}
}

func (p *parser) number() (v Value) {
	if strings.ContainsAny(p.token, "xX") || !strings.ContainsAny(p.token, ".eE") {
		if v.N = p.integer("a number", math.MinInt64, math.MaxInt64); p.take("%") {
			v.Kind, v.Place = Index, p.place()
		}
		return v
	}
	digits, isShort := strings.CutSuffix(p.token, "f")
	var err error
	if v.Real, err = strconv.ParseFloat(digits, 64); err != nil {
		p.fail("expected a number")
	}
	if v.Kind = Float64; isShort {
		v.Kind = Float32
	}
	p.next()
	return v
}

func (p *parser) operands(kind Kind) Value {
	v := Value{Kind: kind}
	if !kind.hasOperands() {
		return v
	}
	position := func() int64 {
		return p.integer("the position of one of the callback's first 6 arguments", 1, MaxCallbackArgs)
	}
	p.expect("(")
	switch {
	case kind == New && isName(p.token):
		v.Place = p.place()
	case kind == New:
		v.N = p.integer("a size of up to 64 MiB", 0, MaxNew)
	case kind == Symbol:
		v.Text = p.function()
	case kind == StdText && isString(p.token):
		v.Text = p.quoted()
	case kind == StdText:
		p.fail("expected a string")
	case kind == Returns:
		v.N = p.integer("a number", math.MinInt64, math.MaxInt64)
	case kind == Echo:
		v.N = position()
	default:
		v.N = position()
		p.expect(",")
		v.M = position()
	}
	p.expect(")")
	return v
}
