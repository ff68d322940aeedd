package remotingapi

import (
	"github.com/rocketlet/rocketlet/broker/internal/refusal"
	"github.com/rocketlet/rocketlet/remoting"
)

// missingFeatures names the ranges of request codes that users might look for.
var missingFeatures = []struct {
	first, last remoting.RequestCode
	remark      string
}{
	{remoting.UpdateAndCreateACLConfig, remoting.UpdateGlobalWhiteAddrsConfig + 1, "edits of ACL 1.0 are not supported: change plain_acl.yml itself, or use createUser and createAcl"},
	{remoting.QueryConsumeQueue, remoting.QueryConsumeQueue, "queryCq is not supported: there are no consume queue files"},
	{354, 355, "RocksDB requests are not supported: there is no RocksDB"},
	{remoting.UpdateAndCreateStaticTopic, remoting.UpdateAndCreateStaticTopic, "static topics are not supported"},
	{902, 903, "broker containers are not supported"},
	{906, 908, "Apache's master-slave replication is not supported"},
	{1001, 1018, "Apache's controller mode is not supported"},
	{2001, 2004, "flow control of cold data is not supported"},
	{5001, 5001, "switching the timer engine is not supported: there is one"},
	{200056, 200056, "exporting POP records is not supported: there is no RocksDB"},
	{remoting.PopLiteMessage, 200079, "lite topics are not supported"},
}

// notServed refuses a request, by the name of its feature where there is one.
func notServed(code remoting.RequestCode) *remoting.Command {
	for _, feature := range missingFeatures {
		if code >= feature.first && code <= feature.last {
			return failure(refusal.Unsupported.Errorf("%s", feature.remark))
		}
	}
	return remoting.NotSupported(code)
}
