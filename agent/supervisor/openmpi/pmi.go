package openmpi

import (
	"bufio"
	"encoding/base64"
	"fmt"
	"os"
	"strings"
	"time"
)

// pmiClient speaks PMI-1 to the supervisor.
type pmiClient struct {
	socket *os.File
	in     *bufio.Reader
}

func newPMIClient(socket *os.File) *pmiClient { return &pmiClient{socket, bufio.NewReader(socket)} }

// call sends a command, and returns the reply's value field, if any.
func (c *pmiClient) call(command string) (string, error) {
	_, err := fmt.Fprintf(c.socket, "cmd=%s\n", command)
	var reply string
	if err == nil {
		reply, err = c.in.ReadString('\n')
	}
	if err != nil {
		return "", fmt.Errorf("cannot use PMI_FD: %w", err)
	}
	if reply = strings.TrimSpace(reply); !strings.Contains(reply, " rc=0") {
		return "", fmt.Errorf("PMI answered %.60q with %q", command, reply)
	}
	_, value, _ := strings.Cut(reply, " value=")
	return value, nil
}

func (c *pmiClient) do(command string) error {
	_, err := c.call(command)
	return err
}

func (c *pmiClient) init() error     { return c.do("init pmi_version=1 pmi_subversion=1") }
func (c *pmiClient) barrier() error  { return c.do("barrier_in") }
func (c *pmiClient) finalize() error { return c.do("finalize") }

// abort asks the supervisor to end the step. There is no reply, so it sleeps to let the supervisor read the request.
func (c *pmiClient) abort(cause error) {
	fmt.Fprintf(c.socket, "cmd=abort exitcode=1 message=%.1000s\n", strings.ReplaceAll(cause.Error(), "\n", " "))
	time.Sleep(time.Second)
}

const pieceSize = 1000

// putLong stores text of any length, split over as many keys as it takes. The last value is shorter than
// pieceSize, which marks the end.
func (c *pmiClient) putLong(key, text string) error {
	text = base64.RawURLEncoding.EncodeToString([]byte(text))
	for from := 0; from <= len(text); from += pieceSize {
		if err := c.do(fmt.Sprintf("put key=%s.%d value=%s", key, from, text[from:min(from+pieceSize, len(text))])); err != nil {
			return err
		}
	}
	return nil
}

func (c *pmiClient) getLong(key string) (string, error) {
	text := ""
	for from := 0; from == len(text); from += pieceSize {
		piece, err := c.call(fmt.Sprintf("get key=%s.%d", key, from))
		if err != nil {
			return "", err
		}
		text += piece
	}
	decoded, err := base64.RawURLEncoding.DecodeString(text)
	return string(decoded), err
}
