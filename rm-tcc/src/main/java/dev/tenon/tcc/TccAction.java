package dev.tenon.tcc;

import dev.tenon.client.Xid;
import dev.tenon.tcc.internal.ActionDefinition;
import dev.tenon.tcc.internal.RunningStep;
import dev.tenon.tcc.internal.TccResource;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * An action that has been defined, ready to be tried inside global transactions. Thread-safe.
 *
 * <p>Each step runs in a local transaction of its own, outside the global one: its writes are not undone by Tenon, and
 * its sends and calls take effect at once.
 *
 * @param <A> the argument, which the confirm or cancel gets a copy of
 */
public final class TccAction<A> {
    /** A try with no result, a confirm, a cancel or a compensation. */
    @FunctionalInterface
    public interface Step<A, E extends Throwable> {
        void run(TccBranch branch, A argument) throws SQLException, E;
    }

    /** A try with a result. The result goes to the caller and is not stored. */
    @FunctionalInterface
    public interface Try<A, T extends @Nullable Object, E extends Throwable> {
        T call(TccBranch branch, A argument) throws SQLException, E;
    }

    private record StepBranch(Connection connection, String key, Xid xid) implements TccBranch {
        static TccBranch of(RunningStep step) {
            return new StepBranch(step.connection(), step.key(), step.xid());
        }
    }

    private final TccResource resource;
    private final ActionDefinition definition;

    private TccAction(TccResource resource, ActionDefinition definition) {
        this.resource = resource;
        this.definition = definition;
    }

    /** Like {@link #call}, for a try with no result. */
    public <E extends Throwable> void run(A argument, Step<A, E> work) throws SQLException, E {
        this.<Boolean, E>call(argument, (branch, same) -> {
            work.run(branch, same);
            return true;
        });
    }

    /**
     * Runs the try, or a saga's forward step, as a branch of the current global transaction. If it throws, the global
     * transaction rolls back, even if the caller catches the exception.
     *
     * @throws IllegalStateException outside a global transaction
     * @throws IllegalArgumentException if the argument cannot be stored and read back, or is above 1 MB as JSON
     */
    public <T extends @Nullable Object, E extends Throwable> T call(A argument, Try<A, T, E> work)
            throws SQLException, E {
        Objects.requireNonNull(argument, "argument");
        return resource.<T, E>runTry(definition, List.of(argument), step -> work.call(StepBranch.of(step), argument));
    }

    /**
     * Takes either a confirm and a cancel, or a compensation. One that throws is run again, after a back-off, until it
     * returns or throws {@link NeedsOperatorException}.
     */
    public static final class Builder<A> {
        private final TccResource resource;
        private final String name;
        private final Class<A> argumentType;
        private ActionDefinition.@Nullable Handler confirm;
        private ActionDefinition.@Nullable Handler cancel;
        private ActionDefinition.@Nullable Handler compensation;
        private boolean external;

        Builder(TccResource resource, String name, Class<A> argumentType) {
            this.resource = resource;
            this.name = name;
            this.argumentType = argumentType;
        }

        /** Runs after the global transaction has committed. */
        public Builder<A> onConfirm(Step<A, Exception> step) {
            confirm = handler(step);
            return this;
        }

        /** Runs after the global transaction has rolled back, if the try committed. */
        public Builder<A> onCancel(Step<A, Exception> step) {
            cancel = handler(step);
            return this;
        }

        /**
         * Makes the action a step of a saga. On a rollback the compensation runs, if the step committed, once those of
         * all later steps, in any service, have finished.
         */
        public Builder<A> compensateWith(Step<A, Exception> step) {
            compensation = handler(step);
            return this;
        }

        /**
         * Declares that the try has effects outside its local transaction, such as a call to a payment provider. The
         * cancel or compensation then also runs after a try that threw or was cut short, and must cope with finding
         * nothing to undo. Outside effects of any step may be repeated: pass {@link TccBranch#key} along.
         */
        public Builder<A> external() {
            external = true;
            return this;
        }

        /**
         * From now on this instance finishes the action's branches.
         *
         * @throws IllegalArgumentException if a step is missing, or the name is invalid or taken
         */
        public TccAction<A> define() {
            ActionDefinition.Handler undo = compensation == null ? cancel : compensation;
            boolean complete = compensation == null ? confirm != null : confirm == null && cancel == null;
            if (undo == null || !complete) {
                throw new IllegalArgumentException(
                        "The action '" + name + "' needs either onConfirm and onCancel, or compensateWith alone.");
            }
            ActionDefinition definition = new ActionDefinition(name, List.of(argumentType), confirm, undo, external);
            resource.define(definition);
            return new TccAction<>(resource, definition);
        }

        @SuppressWarnings("unchecked") // It was read as argumentType; Class.cast would fail for int.class.
        private ActionDefinition.Handler handler(Step<A, Exception> step) {
            return (running, arguments) ->
                    step.run(StepBranch.of(running), (A) Objects.requireNonNull(arguments.get(0)));
        }
    }
}
