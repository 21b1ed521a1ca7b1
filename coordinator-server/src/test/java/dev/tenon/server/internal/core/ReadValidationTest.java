package dev.tenon.server.internal.core;

import static dev.tenon.proto.internal.Wire.Claim.Manner.QUEUE;
import static dev.tenon.proto.internal.Wire.Decision.COMMITTED;
import static dev.tenon.proto.internal.Wire.Decision.ROLLED_BACK;
import static dev.tenon.proto.internal.Wire.Decision.UNDECIDED;
import static dev.tenon.proto.internal.Wire.LockMode.EXCLUSIVE;
import static dev.tenon.server.internal.core.Requests.BALANCE;
import static dev.tenon.server.internal.core.Requests.ID;
import static dev.tenon.server.internal.core.Requests.OWNER;
import static dev.tenon.server.internal.core.Requests.changes;
import static dev.tenon.server.internal.core.Requests.commit;
import static dev.tenon.server.internal.core.Requests.deposit;
import static dev.tenon.server.internal.core.Requests.enlist;
import static dev.tenon.server.internal.core.Requests.equal;
import static dev.tenon.server.internal.core.Requests.leave;
import static dev.tenon.server.internal.core.Requests.rollback;
import static dev.tenon.server.internal.core.Requests.row;
import static dev.tenon.server.internal.core.Requests.table;
import static dev.tenon.server.internal.core.Requests.withReads;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.proto.internal.Log;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.ReadMatcher;
import dev.tenon.proto.internal.Wire;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** No transaction commits on a write that rolls back. The follower restarts before each step. */
class ReadValidationTest extends CoreDriver {
    private static final Wire.TableName ACCOUNT = table("db", "account");

    private final RecordingCaller server = serve("db", "shop");

    @Test
    void aCommitWaitsForTheWriterThatItReadAndFollowsItsDecision() {
        RawXid commits = writer(1);
        RawXid rollsBack = writer(2);
        RecordingCaller lucky = commitHavingRead(begin(), account(1));
        RecordingCaller unlucky = commitHavingRead(begin(), account(1), account(2));
        assertThat(List.of(lucky.result(), unlucky.result())).containsOnly("waiting");

        send(commit(commits));
        assertThat(lucky.decision()).isEqualTo(COMMITTED);
        assertThat(unlucky.result()).isEqualTo("waiting");

        send(rollback(rollsBack, 0));
        assertLostTo(unlucky.response.getVerdict(), rollsBack, true);
        assertThat(unlucky.response.getVerdict().getReason())
                .contains("shop.account", rollsBack.toString(), "Run it again");
    }

    @Test
    void aReadMeetsOnlyTheRowsAndColumnsThatItCouldDependOn() {
        RawXid writer = begin();
        write(
                writer,
                changes(
                        ACCOUNT,
                        deposit(1),
                        row(List.of(2, 52, 100), List.of(2, 62, 100), OWNER),
                        row(List.of(), List.of(3, 53, 100)),
                        row(List.of(4, 54, 100), List.of()),
                        row(List.of(5, 0, 7), List.of(5, 0, 8), BALANCE)));
        send(rollback(writer, 0));
        Wire.Read.Columns owners =
                Wire.Read.Columns.newBuilder().addColumns(OWNER).build();

        assertThat(List.of(
                        account(1),
                        read(ACCOUNT).addEqualities(equal(ID, 9, 1)),
                        account(2).addEqualities(equal(OWNER, 52)).setOnly(owners),
                        account(2).addEqualities(equal(OWNER, 62)),
                        account(3).setOnly(Wire.Read.Columns.getDefaultInstance()),
                        account(4).setMissedRowsOnly(true),
                        account(5).addEqualities(equal(OWNER, 99)),
                        account(1).addEqualities(equal(77, 99)),
                        read(table("", "account")),
                        read(table("db", "")),
                        read(Wire.TableName.getDefaultInstance())))
                .allSatisfy(read ->
                        assertLostTo(commitHavingRead(begin(), read).response.getVerdict(), writer, true));
        assertThat(List.of(
                        account(9),
                        account(1).addEqualities(equal(OWNER, 52)),
                        account(1).setOnly(owners),
                        account(3).setMissedRowsOnly(true),
                        account(2).addEqualities(equal(OWNER, 62)).setMissedRowsOnly(true),
                        read(table("db", "orders")),
                        read(table("other", "account")),
                        read(table("other", "")),
                        read(ACCOUNT.toBuilder().setSchema("other").build())))
                .allSatisfy(read ->
                        assertThat(commitHavingRead(begin(), read).decision()).isEqualTo(COMMITTED));
    }

    @Test
    void anUndoneWriteCountsForReadsThatBeganBeforeTheUndoAlsoAfterAFailover() {
        RawXid writer = writer(1);
        send(rollback(writer, 0));
        Wire.Read.Builder before = account(1);
        finish(server);
        failOver(ServerLimits.DEFAULTS);

        assertLostTo(commitHavingRead(begin(), before).response.getVerdict(), writer, true);
        assertThat(commitHavingRead(begin(), account(1)).decision()).isEqualTo(COMMITTED);
    }

    @Test
    void aWriteThatComesAfterTheReadWasValidatedDoesNotCount() {
        RawXid reader = begin();
        report(reader, account(1));
        assertThat(replicas.leader.census().getLiveTransactions()).isZero();
        send(rollback(writer(1), 0));

        assertThat(send(commit(reader)).decision()).isEqualTo(COMMITTED);
    }

    @Test
    void aParticipantThatOnlyReadCountsThroughAFailover() {
        RawXid writer = writer(1);
        RawXid reader = begin();
        assertThat(send(withReads(leave(reader, 7), List.of(account(1).build())))
                        .result())
                .isEqualTo("ok");
        failOver(ServerLimits.DEFAULTS);
        send(rollback(writer, 0));

        assertLostTo(send(commit(reader)).response.getVerdict(), writer, true);
    }

    @Test
    void aRegistrationAfterReadingAnUndoneWriteIsRefused() {
        RawXid writer = writer(1);
        send(rollback(writer, 0));
        RawXid reader = begin();

        RecordingCaller refused = send(withReads(
                enlist(reader, 0, null, Requests.branch(id(), "db")),
                List.of(account(1).build())));

        assertThat(refused.result()).isEqualTo("ALREADY_DECIDED");
        assertLostTo(refused.response.getVerdict(), writer, true);
        assertThat(status(reader).getPhaseTwo()).as("it has no branch to undo").isEqualTo(Wire.PhaseTwo.DONE);
    }

    @Test
    void transactionsThatReadEachOtherCommitTogetherOnceNothingElseIsOpen() {
        RawXid first = writer(1);
        RawXid second = writer(2);
        RawXid outsider = writer(3);
        RecordingCaller one = commitHavingRead(first, account(2));
        RecordingCaller other = commitHavingRead(second, account(1), account(3));
        assertThat(List.of(one.result(), other.result())).containsOnly("waiting");

        send(commit(outsider));

        assertThat(List.of(one.decision(), other.decision())).containsOnly(COMMITTED);
    }

    @Test
    void aCommitWhoseWriterWaitsForItsLockRollsBackAtOnceWhicheverWaitCameLast() {
        for (boolean commitFirst : List.of(true, false)) {
            int row = commitFirst ? 1 : 3;
            RawXid reader = writer(row);
            RawXid writer = writer(row + 1);
            RecordingCaller wait = commitFirst ? null : lock(writer, QUEUE, EXCLUSIVE, "" + row);
            RecordingCaller commit = commitHavingRead(reader, account(row + 1));
            wait = commitFirst ? lock(writer, QUEUE, EXCLUSIVE, "" + row) : wait;

            assertLostTo(commit.response.getVerdict(), writer, false);
            finish(server);
            assertThat(wait.result()).isEqualTo("ok");
        }
    }

    @Test
    void theWaitForWritersIsBoundedAndBeginsWhenTheJoinsHaveClosed() {
        RawXid writer = writer(1);
        RawXid reader = begin();
        send(enlist(reader, 7, null, Requests.branch(id(), "db")));
        RecordingCaller commit = commitHavingRead(reader, account(1));
        pass(400);
        send(leave(reader, 7));
        pass(1999);
        assertThat(commit.result()).isEqualTo("waiting");

        pass(1);

        assertLostTo(commit.response.getVerdict(), writer, false);
        assertThat(status(writer).getDecision()).isEqualTo(UNDECIDED);
    }

    @Test
    void aCommitDoesNotWaitForATransactionThatItSuspends() {
        RawXid outer = writer(1);
        Wire.Request.Builder request =
                withReads(commit(begin()), List.of(account(1).build()));
        request.getCommitBuilder().addSuspended(outer.toByteString());

        assertLostTo(send(request).response.getVerdict(), outer, false);
    }

    @Test
    void aLongChainOfReadersRollsBackWithItsFirstWriter() {
        List<RawXid> chain = IntStream.range(0, 4000).mapToObj(i -> begin()).toList();
        List<Log.Command> commands = new ArrayList<>();
        for (int i = 0; i < chain.size(); i++) {
            Wire.Request.Builder request = writing(chain.get(i), changes(table("db", "t" + i), deposit(1)));
            commands.add(command(withReads(
                    request, List.of(read(table("db", "t" + (i - 1))).build()))));
        }
        commands.add(command(rollback(chain.get(0), 0)));

        replicas.apply(now, commands);

        assertThat(chain).allMatch(xid -> replicas.leader.state().verdict(xid).getDecision() == ROLLED_BACK);
    }

    @Test
    void amongManyWritersAReadDependsOnExactlyThoseThatItMeets() {
        Random random = new Random(5);
        Map<RawXid, Wire.TableChanges> undecided = new HashMap<>();
        for (int round = 0; round < 30; round++) {
            List<Log.Command> commands = new ArrayList<>();
            for (RawXid xid : undecided.keySet().stream().sorted().toList()) {
                if (random.nextInt(round == 15 ? 1 : 6) == 0) {
                    undecided.remove(xid);
                    commands.add(command(commit(xid)));
                }
            }
            for (int i = 0; i < 40; i++) {
                // Few owners, many ids, and now and then a value that is not known.
                Supplier<List<Integer>> image =
                        () -> List.of(random.nextInt(100), 1 + random.nextInt(2), random.nextInt(30));
                Wire.TableChanges changes = random.nextInt(50) == 0
                        ? changes(ACCOUNT)
                        : changes(ACCOUNT, row(image.get(), image.get(), ID), row(List.of(), image.get()));
                RawXid xid = begin();
                undecided.put(xid, changes);
                commands.add(command(writing(xid, changes)));
            }
            replicas.apply(now, commands);

            Wire.Read read = read(ACCOUNT)
                    .addEqualities(equal(OWNER, 1))
                    .addEqualities(equal(random.nextBoolean() ? ID : BALANCE, 1 + random.nextInt(20), 25))
                    .build();
            RawXid reader = begin();
            // The follower restarts here, and so answers from a new index.
            report(reader, read.toBuilder());

            ReadMatcher matcher = new ReadMatcher(read, new ReadMatcher.Budget());
            Set<RawXid> met = undecided.keySet().stream()
                    .filter(xid -> matcher.meets(undecided.get(xid)))
                    .collect(Collectors.toSet());
            assertThat(replicas.leader
                            .state()
                            .requireTransaction(reader)
                            .writers()
                            .keySet())
                    .extracting(LiveTransaction::xid)
                    .containsExactlyInAnyOrderElementsOf(met);
        }
        assertThat(undecided).hasSizeGreaterThan(2 * TableWriters.FEW);
    }

    @Test
    void manyReadsStayExactAmongManyWriters() {
        List<Log.Command> writes = IntStream.rangeClosed(1, 2000)
                .mapToObj(i -> command(writing(begin(), changes(ACCOUNT, deposit(i)))))
                .toList();
        replicas.apply(now, writes);

        Wire.Read.Builder[] reads =
                IntStream.range(5000, 7000).mapToObj(this::account).toArray(Wire.Read.Builder[]::new);

        assertThat(commitHavingRead(begin(), reads).decision()).isEqualTo(COMMITTED);
    }

    @Test
    void dirtyReadsAndReadsAloneLeaveNoWaitAndNoRecord() {
        send(rollback(writer(1), 0));
        RawXid report = begin();
        send(Requests.about(report).setEnlist(Wire.Enlist.newBuilder().setDirtyReads(true)));
        assertThat(commitHavingRead(report, account(1)).decision()).isEqualTo(COMMITTED);

        RawXid scope = begin();
        Wire.Request.Builder request =
                withReads(commit(scope), List.of(account(2).build()));
        request.getCommitBuilder().setReadsOnly(true);
        assertThat(send(request).result()).isEqualTo("ok");
        assertThat(status(scope).getDecision()).isEqualTo(UNDECIDED);
    }

    @Test
    void oldUndosStandForTheirTableAndThenForAllSoThatMemoryIsBounded() {
        Wire.Read.Builder otherRow = account(9999);
        Wire.Read.Builder otherTable = read(table("db", "orders"));
        Wire.TableChanges.Row[] rows =
                IntStream.rangeClosed(1, 200).mapToObj(Requests::deposit).toArray(Wire.TableChanges.Row[]::new);
        undo(IntStream.range(0, 100).mapToObj(i -> changes(ACCOUNT, rows)).toList());

        assertThat(commitHavingRead(begin(), otherRow).decision()).isEqualTo(ROLLED_BACK);
        assertThat(commitHavingRead(begin(), otherTable).decision()).isEqualTo(COMMITTED);

        undo(IntStream.range(0, 3000)
                .mapToObj(i -> changes(table("db", "t" + i)))
                .toList());

        assertThat(commitHavingRead(begin(), otherTable).response.getVerdict().getReason())
                .contains("forgotten");
        assertThat(commitHavingRead(begin(), account(1)).decision()).isEqualTo(COMMITTED);
        assertThat(replicas.storage.count("W")).isBetween(1000L, 1500L);
    }

    @Test
    void thoseWhoReadASchemaHearOfItsUndos() {
        RecordingCaller sameSchema = serve("xa", "shop");
        RecordingCaller otherSchema = serve("elsewhere", "stock");
        RecordingCaller broker = serve("rocket", "");
        send(commit(writer(1)));
        finish(server);
        send(rollback(writer(2), 0));
        finish(server);

        Wire.UndoNotice notice = Wire.UndoNotice.newBuilder()
                .setHistory(history())
                .addTables(ACCOUNT)
                .build();
        assertThat(List.of(server.notices, sameSchema.notices)).containsOnly(List.of(notice));
        assertThat(List.of(otherSchema.notices, broker.notices)).containsOnly(List.of());
    }

    @Test
    void aRowWithTooFewValuesAndAWithdrawnChangeAreRefused() {
        RecordingCaller malformed = send(writing(begin(), changes(ACCOUNT, row(List.of(1), List.of()))));
        assertThat(malformed.message()).contains("one value for each column");

        RawXid xid = begin();
        Wire.Request.Builder write = writing(xid, changes(ACCOUNT, deposit(1)));
        send(write);
        Wire.Request.Builder commit = commit(xid);
        commit.getCommitBuilder()
                .getClosingBuilder()
                .addWithdrawn(write.getEnlist().getBranches(0).getId());
        assertThat(send(commit).decision()).isEqualTo(ROLLED_BACK);
    }

    private RecordingCaller serve(String resource, String schema) {
        Wire.Request.Builder request = Requests.serve(resource);
        request.getServeBuilder().setSchema(schema);
        return send(request);
    }

    /** An undecided transaction that has deposited to this account, and holds its lock. */
    private RawXid writer(int account) {
        RawXid xid = begin();
        lock(xid, QUEUE, EXCLUSIVE, "" + account);
        write(xid, changes(ACCOUNT, deposit(account)));
        return xid;
    }

    private void write(RawXid xid, Wire.TableChanges changes) {
        assertThat(send(writing(xid, changes)).result()).isEqualTo("ok");
    }

    private void undo(List<Wire.TableChanges> tables) {
        RawXid xid = begin();
        send(enlist(
                xid,
                0,
                null,
                Requests.branch(id(), "db").toBuilder().addAllChanges(tables).build()));
        send(rollback(xid, 0));
        finish(server);
    }

    private Wire.Request.Builder writing(RawXid xid, Wire.TableChanges changes) {
        return enlist(
                xid,
                0,
                null,
                Requests.branch(id(), "db").toBuilder().addChanges(changes).build());
    }

    private void report(RawXid xid, Wire.Read.Builder read) {
        send(withReads(enlist(xid, 0, null), List.of(read.build())));
    }

    private RecordingCaller commitHavingRead(RawXid xid, Wire.Read.Builder... reads) {
        Wire.Request.Builder request = commit(xid);
        request.getCommitBuilder().setReadWait(2000);
        return send(withReads(
                request, Stream.of(reads).map(Wire.Read.Builder::build).toList()));
    }

    /** A read that begins now. */
    private Wire.Read.Builder read(Wire.TableName table) {
        return Wire.Read.newBuilder().setTable(table).setSince(history());
    }

    private Wire.Read.Builder account(int id) {
        return read(ACCOUNT).addEqualities(equal(ID, id));
    }

    private long history() {
        return replicas.leader.state().lastSequence();
    }

    private static Log.Command command(Wire.Request.Builder request) {
        return Log.Command.newBuilder().setRequest(request).build();
    }

    private static void assertLostTo(Wire.Verdict verdict, RawXid writer, boolean writerRolledBack) {
        assertThat(verdict.getDecision()).isEqualTo(ROLLED_BACK);
        assertThat(verdict.getCause()).isEqualTo(Wire.Cause.READ_CONFLICT);
        assertThat(verdict.getConflict())
                .isEqualTo(Wire.ReadConflict.newBuilder()
                        .setTable(ACCOUNT)
                        .setWriter(writer.toByteString())
                        .setWriterRolledBack(writerRolledBack)
                        .build());
    }
}
