package dev.tenon.client.internal;

/** Lets {@link Client#of} reach the client behind a {@code Tenon} with no public method on it. */
public abstract class ClientHolder {
    final Client held;

    protected ClientHolder(Client client) {
        held = client;
    }
}
