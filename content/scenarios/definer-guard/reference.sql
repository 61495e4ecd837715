alter function keep_level security invoker;
