package main

import (
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/rocketlet/rocketlet/api"
)

// overview asks the HTTP API what the broker holds.
func (r *run) overview() (overview api.Overview, err error) {
	request, err := http.NewRequestWithContext(r.ctx, http.MethodGet, "http://"+r.server.HTTP+"/api/overview", nil)
	if err != nil {
		return overview, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return overview, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return overview, fmt.Errorf("the overview: %s", response.Status)
	}
	return overview, json.NewDecoder(response.Body).Decode(&overview)
}
