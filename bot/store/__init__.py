"""Tables, migrations, leases and the outbox."""
