package dev.tenon.jdbc.internal.undo.branch;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.tenon.jdbc.internal.undo.branch.LocalTransactionState.Event;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** The rules of the state machine that keep a write from committing without its undo record. */
class LocalTransactionStateTest {
    @ParameterizedTest
    @EnumSource(names = ".*_AFTER_BEGIN", mode = EnumSource.Mode.MATCH_ALL)
    void onlyTheEndForgetsABeginThatTheDriverMayHaveMissed(LocalTransactionState state) {
        assertThat(state.after(Event.DROP_BRANCH)).isEqualTo(LocalTransactionState.PLAIN_AFTER_BEGIN);
        assertThat(state.after(Event.LOSE)).isEqualTo(LocalTransactionState.LOST_AFTER_BEGIN);
        assertThat(state.after(Event.END)).isEqualTo(LocalTransactionState.PLAIN);
    }

    @ParameterizedTest
    @EnumSource(names = "LOST.*", mode = EnumSource.Mode.MATCH_ALL)
    void aBeginDoesNotHideALoss(LocalTransactionState state) {
        assertThat(state.after(Event.BEGIN)).isEqualTo(LocalTransactionState.LOST_AFTER_BEGIN);
    }

    @ParameterizedTest
    @CsvSource(textBlock = """
            LOST,               JOIN_EXPLICIT
            LOST,               JOIN_IMPLICIT
            PLAIN_AFTER_BEGIN,  JOIN_IMPLICIT
            RECORDING,          BEGIN
            RECORDING,          CLOSE_IMPLICIT
            IMPLICIT_BY_DRIVER, OPEN_BY_SQL
            IMPLICIT_BY_SQL,    DROP_BRANCH
            """)
    void refusesAStepThatCouldCommitOrDropWritesUnseen(LocalTransactionState state, Event event) {
        assertThatIllegalStateException().isThrownBy(() -> state.after(event));
    }
}
