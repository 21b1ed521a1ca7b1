package dev.tenon.server.internal.core;

import static dev.tenon.proto.internal.Wire.Decision.COMMITTED;
import static dev.tenon.proto.internal.Wire.Decision.ROLLED_BACK;
import static dev.tenon.proto.internal.Wire.Decision.UNDECIDED;
import static dev.tenon.server.internal.core.Requests.message;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Message;
import dev.tenon.proto.internal.Log;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** Fills every field of every command at random, so a field that is added later is covered too. */
class ArbitraryCommandsTest {
    private static final String[] TEXTS = {"a", "a", "a", "a", "b", "b", "b", "c", "", "\n<\0"};
    private static final long[] EXTREMES = {-1, Long.MAX_VALUE, Long.MIN_VALUE, Integer.MAX_VALUE};

    private Random random;
    private long now;

    /** The decisions of delegated transactions. */
    private final Set<Wire.Cause> afterDelegation = new HashSet<>();

    @Test
    void noCommandMakesTheCoreThrowOrTwoMembersDiffer() {
        Set<Wire.Decision> decisions = new HashSet<>();
        for (int seed = 0; seed < 30; seed++) {
            try {
                run(seed, decisions);
            } catch (RuntimeException | AssertionError e) {
                throw new AssertionError("Failed with seed " + seed, e);
            }
        }
        assertThat(decisions).contains(UNDECIDED, COMMITTED, ROLLED_BACK);
        assertThat(afterDelegation)
                .hasSizeGreaterThan(1)
                .isSubsetOf(Wire.Cause.REQUESTED, Wire.Cause.MARKER_MISSING, Wire.Cause.OPERATOR);
    }

    private void run(int seed, Set<Wire.Decision> decisions) {
        random = new Random(seed);
        now = 1_000_000;
        ReplicaPair replicas = new ReplicaPair();
        replicas.lead(now, ServerLimits.DEFAULTS.withOutcomeRetention(Duration.ofMillis(300)));
        Leadership leadership = new Leadership(replicas.leader, 0);
        Deque<Submission> again = new ArrayDeque<>();
        for (int entry = 0; entry < 300; entry++) {
            now += random.nextInt(3);
            List<Submission> submissions = new ArrayList<>(again);
            again.clear();
            for (int i = random.nextInt(6); i > 0; i--) {
                Log.Command.Builder command = fill(Log.Command.newBuilder());
                // Only a leader writes this one.
                submissions.add(new Submission(
                        new CoreDriver.RecordingCaller(), command.clearLead().build()));
            }
            List<CoreEvent> events = replicas.apply(
                    now, submissions.stream().map(Submission::command).toList());
            again.addAll(leadership.applied(submissions, events, now));
            leadership.tick(now);
            for (CoreEvent event : events) {
                if (event instanceof CoreEvent.Answered answered
                        && answered.response().hasVerdict()) {
                    decisions.add(answered.response().getVerdict().getDecision());
                } else if (event instanceof CoreEvent.Decided decided
                        && decided.header().getDelegation().getSequence() != 0) {
                    afterDelegation.add(decided.header().getCause());
                }
            }
            if (random.nextInt(10) == 0) {
                replicas.restartFollower();
            }
        }
    }

    private <B extends Message.Builder> B fill(B message) {
        for (FieldDescriptor field : message.getDescriptorForType().getFields()) {
            if (field.isRepeated()) {
                for (int i = count(field); i > 0; i--) {
                    message.addRepeatedField(field, value(message, field));
                }
            } else if (field.getRealContainingOneof() == null && isSet(field)) {
                message.setField(field, value(message, field));
            }
        }
        message.getDescriptorForType().getRealOneofs().forEach(choice -> {
            // The first choices, a request and an enlistment, are what build up state. Commits and reports move it on.
            FieldDescriptor field = choice.getField(random.nextInt(3) > 0 ? 0 : random.nextInt(choice.getFieldCount()));
            if (field.getName().equals("enlist") && random.nextInt(4) == 0) {
                field = field.getContainingType().findFieldByName(random.nextInt(3) > 0 ? "commit" : "report");
            }
            message.setField(field, value(message, field));
        });
        return message;
    }

    private boolean isSet(FieldDescriptor field) {
        return switch (field.getName()) {
            case "decider", "own_rows" -> random.nextBoolean();
            default -> random.nextInt(20) > 0;
        };
    }

    private int count(FieldDescriptor repeated) {
        return switch (repeated.getName()) {
            // Few commands would be valid otherwise.
            case "columns", "before", "after" -> random.nextInt(60) == 0 ? random.nextInt(3) : 2;
            case "changes", "reads", "equalities", "claims" -> random.nextInt(3) / 2;
            default -> repeated.isMapField() ? 0 : random.nextInt(3);
        };
    }

    private Object value(Message.Builder owner, FieldDescriptor field) {
        boolean odd = random.nextInt(60) == 0;
        long number = odd ? EXTREMES[random.nextInt(EXTREMES.length)] : random.nextInt(6);
        return switch (field.getJavaType()) {
            case MESSAGE -> fill(owner.newBuilderForField(field)).build();
            case ENUM ->
                field.getEnumType()
                        .findValueByNumberCreatingIfUnknown(
                                odd
                                        ? 99
                                        : random.nextInt(
                                                field.getEnumType().getValues().size()));
            case STRING ->
                odd ? "x".repeat(600) : field.getName().equals("identity") ? "i" : TEXTS[random.nextInt(TEXTS.length)];
            case BYTE_STRING ->
                odd
                        ? ByteString.copyFromUtf8("not an xid")
                        : new RawXid(now / 50 * 50 + 50L * random.nextInt(3), ReplicaPair.CLUSTER, random.nextInt(3), 0)
                                .toByteString();
            case BOOLEAN -> random.nextInt(4) == 0;
            case INT -> (Object) (int) number;
            default -> (Object) number;
        };
    }
}
