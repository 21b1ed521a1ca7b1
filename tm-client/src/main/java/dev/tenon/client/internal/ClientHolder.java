package dev.tenon.client.internal;

/** Lets {@link Client#of} reach the client behind a {@code Tenon} with no public method on it. */
public abstract class ClientHolder {
    final Client client;

    protected ClientHolder(Client client) {
        this.client = client;
    }
}
