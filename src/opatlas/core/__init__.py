"""The engine. Read `tensor`, then `operator`, then `backward`."""
