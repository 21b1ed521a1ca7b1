package dev.tenon.spring.internal.tcc;

import dev.tenon.client.Computation;
import dev.tenon.client.Xid;
import dev.tenon.tcc.TccBranch;
import dev.tenon.tcc.internal.RunningStep;
import java.sql.Connection;
import org.jspecify.annotations.Nullable;

/** The injectable {@link TccBranch}: it answers for the step that runs on the calling thread. */
final class CurrentTccBranch implements TccBranch {
    // One for each application context.
    @SuppressWarnings("ThreadLocalUsage")
    private final ThreadLocal<@Nullable RunningStep> running = new ThreadLocal<>();

    <T extends @Nullable Object, E extends Throwable> T during(RunningStep branch, Computation<T, E> step) throws E {
        RunningStep outer = running.get();
        running.set(branch);
        try {
            return step.call();
        } finally {
            running.set(outer);
        }
    }

    @Override
    public Connection connection() {
        return branch().connection();
    }

    @Override
    public String key() {
        return branch().key();
    }

    @Override
    public Xid xid() {
        return branch().xid();
    }

    private RunningStep branch() {
        RunningStep branch = running.get();
        if (branch == null) {
            throw new IllegalStateException("No step of a @Tcc or @SagaStep action is running on this thread. A call"
                    + " from within the same bean does not start one.");
        }
        return branch;
    }
}
