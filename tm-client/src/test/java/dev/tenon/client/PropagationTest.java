package dev.tenon.client;

import static dev.tenon.client.Status.Decision.COMMITTED;
import static dev.tenon.client.Status.Decision.ROLLED_BACK;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class PropagationTest extends SharedCoordinator {
    private static final TransactionOptions LENIENT = TransactionOptions.defaults()
            .withNoRollbackFor(IOException.class)
            .withRollbackFor(FileNotFoundException.class);

    @ParameterizedTest
    @CsvSource({
        "REQUIRED, new, same",
        "REQUIRES_NEW, new, new",
        "SUPPORTS, none, same",
        "NOT_SUPPORTED, none, none",
        "NEVER, none, refused",
        "MANDATORY, refused, same"
    })
    void choosesTheTransaction(Propagation propagation, String outside, String inside) {
        assertThat(transactionSeenWith(propagation)).isEqualTo(outside);
        assertThat(tenon.call(() -> transactionSeenWith(propagation))).isEqualTo(inside);
    }

    @ParameterizedTest
    @CsvSource({
        "REQUIRED, ROLLED_BACK",
        "SUPPORTS, ROLLED_BACK",
        "MANDATORY, ROLLED_BACK",
        "REQUIRES_NEW, UNDECIDED",
        "NOT_SUPPORTED, UNDECIDED"
    })
    void aCaughtFailureDecidesTheOuterTransactionOnlyIfItTookPart(Propagation propagation, Status.Decision outer) {
        try (GlobalTransaction transaction = tenon.begin()) {
            failWith(with(propagation), new IOException());
            assertThat(decision(transaction.xid())).isEqualTo(outer);
        }
    }

    @Test
    void aNewTransactionStaysCommittedWhenTheOuterRollsBack() {
        GlobalTransaction outer = tenon.begin();
        Xid inner = tenon.call(with(Propagation.REQUIRES_NEW), PropagationTest::xid);

        assertThat(outer.rollback().decision()).isEqualTo(ROLLED_BACK);
        assertThat(decision(inner)).isEqualTo(COMMITTED);
    }

    @ParameterizedTest
    @EnumSource(names = {"SUPPORTS", "NOT_SUPPORTED", "NEVER"})
    void beginRefusesAPropagationThatMayGiveNoTransaction(Propagation propagation) {
        assertThatThrownBy(() -> tenon.begin(with(propagation))).hasMessageContaining("run or call");
    }

    @Test
    void theNearestRollbackRuleCounts() {
        assertThat(decision(failWith(LENIENT, new IOException()))).isEqualTo(COMMITTED);
        assertThat(decision(failWith(LENIENT, new NoSuchFileException("")))).isEqualTo(COMMITTED);
        assertThat(decision(failWith(LENIENT, new FileNotFoundException()))).isEqualTo(ROLLED_BACK);
        assertThat(decision(failWith(LENIENT, new Exception()))).isEqualTo(ROLLED_BACK);
        assertThat(decision(failWith(LENIENT, new AssertionError()))).isEqualTo(ROLLED_BACK);
    }

    @Test
    void aToleratedExceptionNeverHidesAFailedCommit() {
        IOException tolerated = new IOException();

        assertThatThrownBy(() -> tenon.run(LENIENT, () -> {
                    tenon.begin().rollback();
                    throw tolerated;
                }))
                .isInstanceOf(RolledBackException.class)
                .hasSuppressedException(tolerated);
    }

    @Test
    void contraryRulesAreRefused() {
        assertThatThrownBy(() -> LENIENT.withRollbackFor(IOException.class)).hasMessageContaining("listed both");
    }

    private static String transactionSeenWith(Propagation propagation) {
        Optional<Xid> outer = tenon.current();
        try {
            Optional<Xid> inner = tenon.call(with(propagation), tenon::current);
            return inner.isEmpty() ? "none" : inner.equals(outer) ? "same" : "new";
        } catch (IllegalStateException e) {
            assertThat(e).hasMessageContaining(propagation.name());
            return "refused";
        } finally {
            assertThat(tenon.current()).isEqualTo(outer);
        }
    }

    private static Xid failWith(TransactionOptions options, Throwable failure) {
        AtomicReference<Xid> xid = new AtomicReference<>();
        assertThatThrownBy(() -> tenon.run(options, () -> {
                    tenon.current().ifPresent(xid::set);
                    throw failure;
                }))
                .isSameAs(failure);
        return xid.get();
    }

    private static TransactionOptions with(Propagation propagation) {
        return TransactionOptions.defaults().withPropagation(propagation);
    }
}
