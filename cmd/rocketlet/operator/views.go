package operator

import (
	"context"
	"encoding/json"

	"github.com/rocketlet/rocketlet/api"
	"github.com/rocketlet/rocketlet/remoting"
)

// inspect asks one of the broker's views, whose queries and answers are those of the HTTP API.
func inspect[Answer any](ctx context.Context, c *cluster, b broker, view string, query any) (answer Answer, err error) {
	body, err := json.Marshal(query)
	if err != nil {
		return answer, err
	}
	response, err := c.call(ctx, b.Address, remoting.NewRequest(remoting.Inspect).With("view", view).WithBody(body))
	if err == nil {
		err = json.Unmarshal(response.Body, &answer)
	}
	return answer, err
}

// pages visits a list up to limit items, or all of it if that is 0. paging must point into query.
func pages[Item any](ctx context.Context, c *cluster, b broker, view string, query any, paging *api.Paging, limit int, visit func(Item)) (more bool, err error) {
	const pageSize = 100
	for seen := 0; ; {
		if paging.Limit = pageSize; limit > 0 {
			paging.Limit = min(pageSize, limit-seen)
		}
		page, err := inspect[api.Page[Item]](ctx, c, b, view, query)
		for _, item := range page.Items {
			visit(item)
		}
		if seen += len(page.Items); err != nil || page.Next == "" || limit > 0 && seen >= limit {
			return page.Next != "", err
		}
		paging.Cursor = page.Next
	}
}
