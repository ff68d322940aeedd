// Sends, receives and ends transactions with the official Node.js client. Arguments: endpoint, two topics, two groups.
const assert = require('node:assert/strict');
const { Producer, SimpleConsumer } = require('rocketmq-client-nodejs');

const [endpoints, normal, transactional, ...groups] = process.argv.slice(2);
const options = { endpoints, namespace: '', requestTimeout: 30000 };
const COMMIT = 1;

async function drain(consumerGroup, topic, count) {
  const consumer = new SimpleConsumer({ ...options, consumerGroup, subscriptions: new Map([[topic, '*']]), awaitDuration: 1000 });
  await consumer.startup();
  const received = [];
  for (let last = false; !last;) {
    last = received.length >= count;
    for (const message of await consumer.receive(32, 60000)) {
      await consumer.ack(message);
      received.push(message);
    }
  }
  await consumer.shutdown();
  return received;
}

async function main() {
  const checker = { check: async half => (half.body.toString() === 'orphan' ? COMMIT : 0) };
  const producer = new Producer({ ...options, topic: [normal, transactional], checker });
  await producer.startup();

  const receipt = await producer.send({
    topic: normal, tag: 'paid', keys: ['k1', 'k2'], properties: new Map([['city', '杭州']]), body: Buffer.from('订单 1'),
  });
  const plain = await drain(groups[0], normal, 1);
  assert.deepEqual(
    plain.map(m => [m.messageId, m.body.toString(), m.tag, m.keys, m.properties.get('city'), !m.corrupted]),
    [[receipt.messageId, '订单 1', 'paid', ['k1', 'k2'], '杭州', true]]);

  for (const [body, verdict] of [['dropped', 'rollback'], ['kept', 'commit'], ['orphan']]) {
    const transaction = producer.beginTransaction();
    await producer.send({ topic: transactional, body: Buffer.from(body) }, transaction);
    await transaction[verdict]?.();
  }
  const published = await drain(groups[1], transactional, 2);
  assert.deepEqual([...new Set(published.map(m => m.body.toString()))].sort(), ['kept', 'orphan']);
  await producer.shutdown();
  console.log('scenario passed');
}

main().then(() => process.exit(0), error => {
  console.error(error);
  process.exit(1);
});
