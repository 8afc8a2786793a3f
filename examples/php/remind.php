<?php
// Schedules a reminder for a user, through RabbitMQ.
// Usage: php remind.php USER SECONDS TEXT

require 'PhpAmqpLib/autoload.php'; // with Composer: vendor/autoload.php

use PhpAmqpLib\Connection\AMQPStreamConnection;
use PhpAmqpLib\Message\AMQPMessage;

[, $user, $seconds, $text] = $argv;
$exchange = getenv('THUMP_NAMESPACE') ?: 'thump';
$url = array_map('rawurldecode', parse_url(getenv('THUMP_AMQP_URL')));
$vhost = substr($url['path'] ?? '', 1) ?: '/';

$connection = new AMQPStreamConnection($url['host'], $url['port'] ?? 5672, $url['user'], $url['pass'], $vhost);
$channel = $connection->channel();
$channel->confirm_select();
$channel->set_nack_handler(fn () => throw new RuntimeException('RabbitMQ refused the task'));

$task = ['user' => $user, 'event' => 'reminder', 'data' => ['text' => $text]];
$channel->basic_publish(new AMQPMessage(json_encode($task, JSON_THROW_ON_ERROR), [
    'message_id' => bin2hex(random_bytes(16)), // the task's id
    'expiration' => (string) ((int) $seconds * 1000), // its delay
    'delivery_mode' => AMQPMessage::DELIVERY_MODE_PERSISTENT,
]), $exchange, 'task');

$channel->wait_for_pending_acks(5);
$connection->close();
