-- Sets the format to the caller's own.

redis.call('HSET', meta, 'format', newestFormat)
return {}
