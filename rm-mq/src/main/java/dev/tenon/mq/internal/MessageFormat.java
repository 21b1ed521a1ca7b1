package dev.tenon.mq.internal;

import dev.tenon.client.internal.PhaseTwoWork;
import dev.tenon.proto.internal.Wire;

/** One broker's committed messages, as objects of type {@code M}. */
public interface MessageFormat<M> {
    /** Reads the item's payload. If it throws, as for a newer format, the message waits for another instance. */
    M read(PhaseTwoWork.Item item) throws Exception;

    /**
     * The message as it goes to where an operator has redirected it. It keeps its id.
     *
     * @throws MessageRefusedException if the target is no place for it
     */
    M redirect(M message, String target) throws Exception;

    /** The body and the details that an operator sees and exports. */
    Wire.Parking.Builder describe(M message);
}
