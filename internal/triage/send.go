package triage

import (
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"text/template"

	"github.com/google/renameio/v2"

	"spotfuzz/internal/base/safetext"
	"spotfuzz/internal/target/messages"
)

//go:embed send.py
var sendText string

var sendTemplate = template.Must(template.New("send").Funcs(template.FuncMap{"literal": pythonBytes}).Parse(sendText))

// writeSendScript writes a Python program that has an input's conversation with a
// running server, or with a client that connects to it. It needs nothing of ours.
func writeSendScript(path, socketName string, input []byte) error {
	socket, err := messages.ParseSocket(socketName)
	if err != nil {
		return err
	}
	address := socket.Path
	if address == "" {
		address = socket.Peer().String()
	}
	var script strings.Builder
	err = sendTemplate.Execute(&script, map[string]any{
		"Client": socket.Client, "Network": socket.Network(), "Address": []byte(address), "Messages": messages.Parse(nil, input),
	})
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, []byte(script.String()), 0o755)
}

// saveSendScript puts a bug's script in the workspace, and returns the command that
// runs it. That is empty for a program that has no socket.
func (x *Examiner) saveSendScript(id string, input []byte) (string, error) {
	if x.config.Program.Socket == "" {
		return "", nil
	}
	path := x.sendScriptPath(id)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", err
	}
	return safetext.Shell("python3", path), writeSendScript(path, x.config.Program.Socket, input)
}

func (x *Examiner) sendScriptPath(id string) string {
	return filepath.Join(filepath.Dir(x.config.TargetDir), "send", id+".py")
}

// sendLine runs the script at $0, and comes before the program starts. The script waits for a server
// to listen. A client waits for the script's first line, which says that it listens.
func sendLine(socketName string) string {
	if socket, _ := messages.ParseSocket(socketName); socket.Client { // the program has just run with it
		return `{ python3 -u "$0" & } | { read -r line; printf '%s\n' "$line"; cat <&3 & } 3<&0;`
	}
	return `python3 "$0" &`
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
