package httpapi

import (
	"encoding/json"
	"net/http"
	"slices"
	"time"
)

// answerChunk is how much of an answer is written between two signs of progress to the budget.
const answerChunk = 64 << 10

// writeJSON charges an answer to the budget until the client has taken it, so that one who does not read is cut off first.
func (d *door) writeJSON(w http.ResponseWriter, status int, response any) {
	body, err := json.Marshal(response)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	if body = append(body, '\n'); len(body) <= answerChunk {
		_, _ = w.Write(body) // it fails only if the client has left
		return
	}
	connection := http.NewResponseController(w)
	account := d.Budget.Open(func() { _ = connection.SetWriteDeadline(time.Now()) })
	defer account.Close()
	// The whole answer stays in memory until its end, so a chunk gives back one byte, to show progress.
	account.Charge(len(body))
	for chunk := range slices.Chunk(body, answerChunk) {
		if _, err := w.Write(chunk); err != nil {
			return
		}
		account.Release(1)
	}
}
