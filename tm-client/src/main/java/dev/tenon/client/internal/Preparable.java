package dev.tenon.client.internal;

/** Work that stays open until its {@link Participant} ends, as an XA branch does. Called with no lock held. */
public interface Preparable {
    /** Called once, after all phase-one operations have ended and before the commit or leave. A throw rolls back. */
    void prepare() throws Exception;

    /** Gives up whatever is not prepared. Called before the rollback is sent, perhaps again and from any thread. */
    void abort();
}
