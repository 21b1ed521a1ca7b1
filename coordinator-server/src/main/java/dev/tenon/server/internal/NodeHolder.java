package dev.tenon.server.internal;

/** Lets {@link Node#of} reach the node behind a {@code TenonServer} with no public method on it. */
public abstract class NodeHolder {
    final Node held;

    protected NodeHolder(Node node) {
        held = node;
    }
}
