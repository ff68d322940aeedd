"""Sends, receives and ends transactions with the official Python client. Arguments: endpoint, two topics, two groups."""

import os
import socket
import sys


def stay_on_loopback(event, args):
    if event == "socket.connect" and args[0].family != socket.AF_UNIX and args[1][0] != "127.0.0.1":
        print("the client tried to reach", args[1], flush=True)
        os._exit(1)


sys.addaudithook(stay_on_loopback)

from rocketmq.v5.util.misc import Misc

# Otherwise the client learns its own address by connecting a socket to a public one.
Misc._Misc__LOCAL_IP = "127.0.0.1"

from rocketmq import (ClientConfiguration, Credentials, FilterExpression, Message, Producer, SimpleConsumer,
                      TransactionChecker, TransactionResolution)

endpoint, normal, transactional, *groups = sys.argv[1:]
config = ClientConfiguration(endpoint, Credentials(), request_timeout=30)


class CommitOrphans(TransactionChecker):
    def check(self, message):
        return TransactionResolution.ROLLBACK if message.body == b"dropped" else TransactionResolution.COMMIT


def new_message(topic, body):
    message = Message()
    message.topic, message.body = topic, body.encode()
    return message


def drain(group, topic, count):
    consumer = SimpleConsumer(config, group, {topic: FilterExpression()}, await_duration=1)
    consumer.startup()
    # A simple consumer does not wait for its Settings, without which Apache fails a receive.
    assert consumer._init_settings_event.wait(60)
    received, last = [], False
    while not last:
        last = len(received) >= count
        for message in consumer.receive(32, 60) or []:
            consumer.ack(message)
            received.append(message)
    consumer.shutdown()
    return received


producer = Producer(config, (normal, transactional), checker=CommitOrphans())
producer.startup()

sent = new_message(normal, "订单 1")
sent.tag, sent.keys = "paid", "k1"
sent.add_property("city", "杭州")
receipt = producer.send(sent)
got = [(m.message_id, m.body.decode(), m.tag, list(m.keys), m.properties["city"]) for m in drain(groups[0], normal, 1)]
assert got == [(receipt.message_id, "订单 1", "paid", ["k1"], "杭州")], got

for body, verdict in ("dropped", "rollback"), ("kept", "commit"), ("orphan", None):
    transaction = producer.begin_transaction()
    producer.send(new_message(transactional, body), transaction)
    if verdict:
        getattr(transaction, verdict)()
published = {m.body for m in drain(groups[1], transactional, 2)}
assert published == {b"kept", b"orphan"}, published
producer.shutdown()
print("scenario passed", flush=True)
