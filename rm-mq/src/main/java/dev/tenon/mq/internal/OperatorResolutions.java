package dev.tenon.mq.internal;

import static dev.tenon.proto.internal.Wire.Resolution.Action.DISCARD;
import static dev.tenon.proto.internal.Wire.Resolution.Action.PARK;
import static dev.tenon.proto.internal.Wire.Resolution.Action.REDIRECT;
import static dev.tenon.proto.internal.Wire.Resolution.Action.RETRY;

import dev.tenon.client.internal.PhaseTwoWork;
import dev.tenon.proto.internal.Wire;
import java.util.List;
import java.util.Optional;

/** What an operator may choose for a message, and what each choice does to it. */
public final class OperatorResolutions {
    static final Wire.Remedies OFFERED = Wire.Remedies.newBuilder()
            .addAllAfterCommit(List.of(RETRY, REDIRECT, DISCARD, PARK))
            .addAllAfterRollback(List.of(RETRY, DISCARD))
            .build();

    private OperatorResolutions() {}

    /**
     * The message to publish; empty if it was discarded.
     *
     * @throws MessageRefusedException if it should park
     */
    public static <M> Optional<M> apply(MessageFormat<M> format, PhaseTwoWork.Item item, M stored) throws Exception {
        Wire.Resolution choice = item.resolution();
        return switch (choice.getAction()) {
            case RETRY -> Optional.of(stored);
            case REDIRECT ->
                Optional.of(format.redirect(stored, choice.getTarget().strip()));
            case DISCARD -> Optional.empty();
            case PARK -> throw new MessageRefusedException("An operator parked it while it was stuck.");
            default ->
                throw new MessageRefusedException(
                        choice.getAction() + " does not apply to a message. Retry, redirect or discard it.");
        };
    }

    /** What an operator sees of a message that parks. */
    public static <M> Wire.Parking parking(MessageFormat<M> format, PhaseTwoWork.Item item, M stored, String reason) {
        Wire.Parking.Builder parking = format.describe(stored).setReason(reason);
        if (item.resolution().getAction() == REDIRECT) {
            parking.putDetails("redirected to", item.resolution().getTarget().strip());
        }
        return parking.build();
    }
}
