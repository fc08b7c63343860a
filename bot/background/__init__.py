"""What the bot does unasked: digests, alerts, checks, expiry and recovery."""
