package dev.tenon.mq.internal;

/** A plain send was not made, because it would have overtaken a committed message. */
public final class EarlierMessagePendingException extends Exception {
    EarlierMessagePendingException(String message) {
        super(message);
    }
}
