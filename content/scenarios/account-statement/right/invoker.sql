alter function statement_of security invoker;
