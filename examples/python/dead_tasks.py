"""Hears of each task that no client acknowledged, to send an email instead.

Usage: python3 dead_tasks.py
"""

import json
import os

import pika

namespace = os.environ.get("THUMP_NAMESPACE", "thump")
connection = pika.BlockingConnection(pika.URLParameters(os.environ["THUMP_AMQP_URL"]))
channel = connection.channel()

# A durable queue keeps the events while this program is not running.
queue = f"mailer.{namespace}"
channel.queue_declare(queue, durable=True)
channel.queue_bind(queue, f"{namespace}.events", routing_key="task.dead")
print("Waiting for dead tasks", flush=True)

for delivery, _, body in channel.consume(queue):
    task = json.loads(body)["data"]
    # An event can come twice: a real mailer remembers the task's id and revision.
    print(f"Email user {task['user']} ({task['reason']}): {json.dumps(task['data'])}", flush=True)
    channel.basic_ack(delivery.delivery_tag)
