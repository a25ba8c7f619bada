package state

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/fxamacker/cbor/v2"

	"xce/fsm/model"
)

// receiptLife is how long a Receipt is kept: longer than a client may go on retrying a request.
const receiptLife = 15 * time.Minute

// Once wraps a user's command with a request id, so that it takes effect once however often it is logged. Every repeat
// gets the first result, even if that was a refusal.
type Once struct {
	ID      [16]byte
	By      model.Caller
	Command Command
}

// Receipt remembers the answer to a request.
type Receipt struct {
	UID    uint32
	ID     [16]byte
	At     time.Duration // the state's Monotonic when the request was applied
	Result Result
}

type receiptKey struct {
	uid uint32
	id  [16]byte
}

func (k receiptKey) compare(o receiptKey) int {
	return cmp.Or(bytes.Compare(k.id[:], o.id[:]), cmp.Compare(k.uid, o.uid))
}

type receiptAge struct {
	at  time.Duration
	key receiptKey
}

func (k receiptAge) compare(o receiptAge) int {
	if k.at != o.at {
		return cmp.Compare(k.at, o.at)
	}
	return k.key.compare(o.key)
}

// Receipt returns the receipt of a user's request, or nil if the request has not been applied lately.
func (s *State) Receipt(uid uint32, id [16]byte) *Receipt { return s.receipts.Get(receiptKey{uid, id}) }

func (c *Once) apply(s *State, _ *model.Caller) Result {
	if receipt := s.Receipt(c.By.UID, c.ID); receipt != nil {
		return receipt.Result
	}
	result := s.applyAndAudit(s.resolveTargets(c.Command), &c.By)
	s.putReceipt(&Receipt{UID: c.By.UID, ID: c.ID, At: s.Monotonic, Result: s.resultForReceipt(result)})
	return result
}

// maxReceiptRefusals bounds a receipt's Skipped, so that a request with many wrong job ids cannot fill every controller's memory.
const maxReceiptRefusals = 1000

// resultForReceipt bounds a result's list of refusals, and drops what an older controller could not read.
func (s *State) resultForReceipt(result Result) Result {
	if result.Refusal != nil && s.Format() < model.Format2 { // an older controller could not read Error.Code
		result.Refusal = &model.Error{Kind: result.Refusal.Kind, Message: result.Refusal.Message}
	}
	if more := len(result.Skipped) - maxReceiptRefusals; more > 0 && s.Format() >= model.Format2 {
		rest := refusal(model.Conflict, "it was refused for %d more of the jobs named; see xce job list", more)
		result.Skipped = slices.Concat(result.Skipped[:maxReceiptRefusals], []model.Error{*rest})
	}
	return result
}

func (s *State) putReceipt(receipt *Receipt) {
	key := receiptKey{receipt.UID, receipt.ID}
	s.receipts.Set(key, receipt)
	s.receiptAge.Set(receiptAge{receipt.At, key}, none{})
}

// expireReceipts uses Monotonic, so that a jump of the wall clock cannot make a request act twice.
func (s *State) expireReceipts() {
	for range expiryBatch {
		oldest, ok := s.receiptAge.First()
		if !ok || s.Monotonic-oldest.at < receiptLife {
			return
		}
		s.receiptAge.Delete(oldest)
		s.receipts.Delete(oldest.key)
	}
}

type storedOnce struct {
	ID      [16]byte        `cbor:"1,keyasint"`
	By      model.Caller    `cbor:"2,keyasint"`
	Kind    uint8           `cbor:"3,keyasint"`
	Command cbor.RawMessage `cbor:"4,keyasint"`
}

// MarshalCBOR stores the inner command under its kind.
func (c *Once) MarshalCBOR() ([]byte, error) {
	body, err := model.Encoding().Marshal(c.Command)
	if err != nil {
		return nil, err
	}
	return model.Encoding().Marshal(storedOnce{ID: c.ID, By: c.By, Kind: KindOf(c.Command), Command: body})
}

// UnmarshalCBOR undoes MarshalCBOR.
func (c *Once) UnmarshalCBOR(data []byte) error {
	var stored storedOnce
	if err := model.Decoding().Unmarshal(data, &stored); err != nil {
		return err
	}
	if *c = (Once{ID: stored.ID, By: stored.By, Command: NewCommand(stored.Kind)}); c.Command == nil {
		return fmt.Errorf("unknown command kind %d", stored.Kind)
	}
	return model.Decoding().Unmarshal(stored.Command, c.Command)
}
