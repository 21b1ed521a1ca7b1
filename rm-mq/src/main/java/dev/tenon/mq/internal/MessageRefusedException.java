package dev.tenon.mq.internal;

/** A committed message cannot be published as it is, however often that is tried. It parks, with this reason. */
public final class MessageRefusedException extends Exception {
    public MessageRefusedException(String reason) {
        super(reason);
    }
}
