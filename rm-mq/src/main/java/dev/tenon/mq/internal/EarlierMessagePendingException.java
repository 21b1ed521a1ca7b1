package dev.tenon.mq.internal;

/** A plain send was not made, because it would have overtaken a committed message. */
public final class EarlierMessagePendingException extends Exception {
    private static final long serialVersionUID = 1L;

    EarlierMessagePendingException(String message) {
        super(message);
    }
}
