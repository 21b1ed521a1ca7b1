package dev.tenon.mq.internal;

import dev.tenon.client.internal.PhaseTwoWork;
import dev.tenon.proto.internal.Wire;
import java.util.Optional;

/** One broker's committed messages, as objects of type {@code M}, and what an operator's choices do to them. */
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

    /**
     * The message to publish after an operator's choice, if there was one; empty if it was discarded.
     *
     * @throws MessageRefusedException if it should park
     */
    default Optional<M> applyResolution(PhaseTwoWork.Item item, M stored) throws Exception {
        Wire.Resolution choice = item.resolution();
        return switch (choice.getAction()) {
            case RETRY -> Optional.of(stored);
            case REDIRECT -> Optional.of(redirect(stored, choice.getTarget().strip()));
            case DISCARD -> Optional.empty();
            case PARK -> throw new MessageRefusedException("An operator parked it while it was stuck.");
            default ->
                throw new MessageRefusedException(
                        choice.getAction() + " does not apply to a message. Retry, redirect or discard it.");
        };
    }

    /** What an operator sees of a message that parks. */
    default Wire.Parking parking(PhaseTwoWork.Item item, M stored, String reason) {
        Wire.Parking.Builder parking = describe(stored).setReason(reason);
        if (item.resolution().getAction() == Wire.Resolution.Action.REDIRECT) {
            parking.putDetails("redirected to", item.resolution().getTarget().strip());
        }
        return parking.build();
    }
}
