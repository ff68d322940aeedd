package grpcapi

import (
	"github.com/rocketlet/rocketlet/broker/internal/txn"
	"github.com/rocketlet/rocketlet/internal/mqpb"
	"github.com/rocketlet/rocketlet/store"
)

var verdicts = map[mqpb.TransactionResolution]txn.Verdict{
	mqpb.TransactionResolution_COMMIT:   txn.Commit,
	mqpb.TransactionResolution_ROLLBACK: txn.Rollback,
}

// endTransaction finds the half in the store by its topic and id, so it works however late, and after a restart.
func (c *call) endTransaction(request *mqpb.EndTransactionRequest) (any, error) {
	if isBlank(request.TransactionId) {
		return nil, refuse(mqpb.Code_INVALID_TRANSACTION_ID, "transaction id cannot be empty")
	}
	id, found, err := c.core.Transactions.Find(request.Topic.GetName(), request.TransactionId)
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, refuse(mqpb.Code_INVALID_TRANSACTION_ID, "the topic %s has no transaction with the id %.80q", request.Topic.GetName(), request.TransactionId)
	}
	ending := txn.Ending{ID: id, Verdict: verdicts[request.Resolution]}
	if request.Source == mqpb.TransactionSource_SOURCE_SERVER_CHECK {
		ending.Source = txn.CheckBack
	}
	response, effect := &mqpb.EndTransactionResponse{Status: statusOK}, c.core.FaultOnEnd(id, ending.Source)
	if err := c.suffer(effect); err != nil || effect.Drop {
		return response, err
	}
	return response, c.committed(c.core.Store.PacedUpdate(func(tx *store.Tx) error {
		_, err := c.core.Transactions.End(tx, ending)
		return err
	}))
}
