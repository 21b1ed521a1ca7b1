package dev.tenon.server.internal.raft;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class GroupCommitDelayTest {
    private static final long MILLISECOND = 1_000_000;

    private record Wait(int commands, long nanos) {}

    private final List<Wait> waits = new ArrayList<>();
    private boolean callersComeBack = true;
    private final GroupCommitDelay groupCommit =
            new GroupCommitDelay((commands, nanos) -> waits.add(new Wait(commands, nanos)) && callersComeBack);

    @Test
    void aLoneCallerAnIdleLeaderAndALongQueueAreNotHeldUp() throws InterruptedException {
        groupCommit.awaitReturningCallers(1, 0, MILLISECOND);
        groupCommit.awaitReturningCallers(0, 0, MILLISECOND);
        groupCommit.awaitReturningCallers(0, 3, MILLISECOND);
        groupCommit.awaitReturningCallers(2, 30, MILLISECOND);

        assertThat(waits).isEmpty();
    }

    @Test
    void theMoreAreWaitingTheShorterTheyAreKept() throws InterruptedException {
        groupCommit.awaitReturningCallers(20, 0, MILLISECOND);
        groupCommit.awaitReturningCallers(10, 10, MILLISECOND);
        groupCommit.awaitReturningCallers(5, 15, MILLISECOND);

        assertThat(waits)
                .containsExactly(
                        new Wait(16, MILLISECOND), new Wait(16, MILLISECOND / 2), new Wait(16, MILLISECOND / 4));
    }

    @Test
    void aStalledEntryDoesNotStallTheNext() throws InterruptedException {
        groupCommit.awaitReturningCallers(20, 0, 3000 * MILLISECOND);

        assertThat(waits).containsExactly(new Wait(16, 5 * MILLISECOND));
    }

    @Test
    void itGivesUpOnCallersThatStayAwayAndResumesWhenTheyDoNot() throws InterruptedException {
        callersComeBack = false;
        waitsIn(200);
        assertThat(waitsIn(650)).isEqualTo(10);

        callersComeBack = true;
        waitsIn(65);
        assertThat(waitsIn(100)).isEqualTo(100);
    }

    private int waitsIn(int entries) throws InterruptedException {
        waits.clear();
        for (int i = 0; i < entries; i++) {
            groupCommit.awaitReturningCallers(10, 10, MILLISECOND);
        }
        return waits.size();
    }
}
