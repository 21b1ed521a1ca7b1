package dev.tenon.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.ReadConflictException;
import dev.tenon.client.RolledBackException;
import dev.tenon.client.TransactionOptions;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import org.springframework.jdbc.core.JdbcTemplate;

/** A callee that only reads, and whose read is undone, for each kind of call. */
final class ParticipantReads {
    private final AtomicReference<Runnable> afterRead = new AtomicReference<>(() -> {});

    /** The callee's work. */
    String count(JdbcTemplate jdbc) {
        int count = TestApplication.items(jdbc).size();
        afterRead.getAndSet(() -> {}).run();
        return String.valueOf(count);
    }

    void assertConflictReachesCaller(TestApplication caller, TestApplication callee, Supplier<String> call) {
        GlobalTransaction duringCall = callee.leaveUndecided("insert into item values (7)");
        afterRead.set(duringCall::rollback);
        assertThatThrownBy(() -> caller.tenon().call(call::get))
                .isInstanceOf(RolledBackException.class)
                .hasCauseInstanceOf(ReadConflictException.class);

        TransactionOptions retrying = TransactionOptions.defaults().withRetries(1);
        afterRead.set(callee.leaveUndecided("insert into item values (7)")::rollback);
        assertThat(caller.tenon().call(retrying, call::get)).isEqualTo("0");

        GlobalTransaction afterCall = callee.leaveUndecided("insert into item values (7)");
        List<String> answers = new ArrayList<>();
        caller.tenon().run(retrying, () -> {
            answers.add(call.get());
            afterCall.rollback();
        });
        assertThat(answers).containsExactly("1", "0");
    }
}
