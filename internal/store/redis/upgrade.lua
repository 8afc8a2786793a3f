-- Raises the format to the caller's newest.

redis.call('HSET', meta, 'format', ARGV[1])
return {}
