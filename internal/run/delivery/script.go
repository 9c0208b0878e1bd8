package delivery

import (
	"bytes"
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"text/template"

	"spotfuzz/internal/run/tlspeer"
	"spotfuzz/internal/target/abi"
	"spotfuzz/internal/target/input"
	"spotfuzz/internal/target/messages"
)

//go:embed send.py
var sendText string

var sendTemplate = template.Must(template.New("send").Funcs(template.FuncMap{
	"literal": pythonBytes, "arguments": pythonArguments, "name": pythonName, "backEndAt": messages.BackEndAt,
}).Parse(sendText))

// script makes a Python program that has an input's conversation with a running
// server, or with a client that connects to it. It needs nothing of ours.
func (p *Peer) script(in input.Input) ([]byte, error) {
	var script bytes.Buffer
	identity, err := p.identityFor(in)
	if err != nil {
		return nil, err
	}
	err = sendTemplate.Execute(&script, map[string]any{
		"Client": p.socket.Client, "Network": p.socket.Network(), "Address": addressOf(p.socket), "Messages": messages.Form.Main(in).Parts,
		"UsesTLS": p.tls.Use != abi.TLSNever, "TLSImplicit": p.tls.Use == abi.TLSImplicit, "ServerName": tlspeer.ServerName,
		"Identity": identity, "HasCertificate": p.tls.HasCertificate(),
		"Requests": []byte(abi.TLSRequests), "Acceptances": []byte(abi.TLSAcceptances), "LongestRequest": abi.TLSLongestRequest,
		"MaxReply": abi.MaxReply, "Socket": p.socket, "BackEnds": p.backEnds,
	})
	return script.Bytes(), err
}

// identityFor returns our certificate and its key, if an input may need them.
func (p *Peer) identityFor(in input.Input) ([]byte, error) {
	hasBackEnd := slices.ContainsFunc(messages.Form.Main(in).Parts, func(m input.Part) bool { return messages.StepOf(m).Role == abi.RoleBackEnd })
	if p.tls.Use == abi.TLSNever || !p.tls.HasCertificate() && !p.socket.Client && !hasBackEnd {
		return nil, nil
	}
	return p.tls.PEM()
}

func addressOf(s messages.Socket) []byte {
	if s.Path == "" && s.IP.IsValid() {
		return []byte(s.Peer().String())
	}
	return []byte(s.Path)
}

// pythonName writes the script's Name for a connection other than the main one.
func pythonName(l messages.Link) string {
	role := map[abi.Role]string{abi.RoleDials: "to", abi.RoleOpened: "opened", abi.RoleBackEnd: "backend"}[l.Role]
	text := fmt.Sprintf("Name(%q, %q, %s, client=%d", role, l.Socket.Network(), pythonBytes(addressOf(l.Socket)), max(l.Client, 1))
	if l.From.IsValid() {
		text += fmt.Sprintf(", source=%q", l.From)
	}
	return text + ")"
}

// pythonArguments writes what a message's name says, as the script's Message takes it after the bytes.
func pythonArguments(part input.Part) string {
	var text strings.Builder
	s := messages.StepOf(part)
	if s.Role != abi.RoleMain {
		text.WriteString(", on=" + pythonName(s.Link))
	}
	if s.TLS {
		text.WriteString(", tls=True")
	}
	if len(s.Tickets) > 0 {
		var tickets []string
		for _, t := range s.Tickets {
			tickets = append(tickets, fmt.Sprintf("Ticket(%s, anchor=%s, at_start=%s, skip=%d, size=%d, until=%s, back=%d)", pythonBytes(t.StandIn),
				pythonBytes(t.Anchor), map[bool]string{false: "False", true: "True"}[t.AtStart], t.Skip, t.Size, pythonBytes([]byte{t.Until}), t.Back))
		}
		fmt.Fprintf(&text, ", tickets=[%s]", strings.Join(tickets, ", "))
	}
	if s.Action == abi.ActionIdle {
		fmt.Fprintf(&text, `, then="idle", seconds=%d`, s.Seconds)
	} else if s.Action != abi.ActionNone {
		fmt.Fprintf(&text, ", then=%q", messages.Step{Action: s.Action}.Name())
	}
	return text.String()
}

// pythonBytes writes a literal in which no byte can end the string or the line.
func pythonBytes(data []byte) string {
	var literal strings.Builder
	for _, b := range data {
		switch {
		case b == '\r':
			literal.WriteString(`\r`)
		case b == '\n':
			literal.WriteString(`\n`)
		case b < ' ' || b > '~' || b == '"' || b == '\\':
			fmt.Fprintf(&literal, `\x%02x`, b)
		default:
			literal.WriteByte(b)
		}
	}
	return `b"` + literal.String() + `"`
}
