-- Compiling would cost our statements more than it gains them. A command that is suspended halfway
-- must not keep its locks.
BEGIN ISOLATION LEVEL READ COMMITTED;
SET LOCAL jit = off;
SET LOCAL idle_in_transaction_session_timeout = '10s';
