package dev.tenon.system.faults.bank;

import dev.tenon.jdbc.TenonXADataSource;
import dev.tenon.tcc.TccAction;
import dev.tenon.tcc.TccBranch;
import dev.tenon.tcc.TenonTcc;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import javax.sql.DataSource;

/** Makes a transfer's credit as a branch of the current global transaction, in the mode that its route names. */
final class Credits {
    record Posting(long entryId, AccountEntry entry) {}

    private record Modes(DataSource xa, TccAction<AccountEntry> tcc, TccAction<Posting> saga) {}

    private final BankResources resources;
    private final PlainReads plainReads;
    private final Set<PlantedBug> bugs;
    private final List<Modes> databases = new ArrayList<>();

    Credits(BankResources resources, PlainReads plainReads, Set<PlantedBug> bugs) {
        this.plainReads = plainReads;
        this.resources = resources;
        this.bugs = bugs;
        for (int database = 0; database < Account.DATABASES; database++) {
            DataSource pool = resources.bare(database);
            TenonTcc actions = TenonTcc.open(resources.tenon, "tcc-" + database, resources.proxied(database));
            databases.add(new Modes(
                    TenonXADataSource.wrap(resources.tenon, "xa-" + database, pool),
                    actions.action("credit", AccountEntry.class)
                            .onConfirm(Credits::confirm)
                            .onCancel(Credits::release)
                            .define(),
                    actions.action("post", Posting.class)
                            .compensateWith((branch, posting) ->
                                    BankSql.reverse(branch.connection(), posting.entryId(), posting.entry()))
                            .define()));
        }
    }

    void make(Transfer transfer) throws SQLException {
        AccountEntry credit = transfer.credit();
        int database = transfer.to().database();
        Modes modes = databases.get(database);
        switch (transfer.route()) {
            case UNDO_LOG -> BankSql.post(resources.proxied(transfer.to()), credit, transfer.explicit());
            case XA ->
                BankSql.post(
                        bugs.contains(PlantedBug.LOST_ROLLBACK) ? resources.bare(database) : modes.xa(),
                        credit,
                        transfer.explicit());
            case TCC -> modes.tcc().run(credit, Credits::reserve);
            case SAGA ->
                modes.saga()
                        .run(
                                new Posting(ThreadLocalRandom.current().nextLong(), credit),
                                (branch, posting) -> BankSql.post(branch.connection(), posting.entryId(), credit));
            case VERSIONED -> plainReads.postVersioned(credit, transfer.explicit());
            case UNVERSIONED -> plainReads.postUnversioned(credit, transfer.explicit());
            case ROCKETMQ_INBOX, KAFKA_LOOP -> {}
        }
    }

    private static void reserve(TccBranch branch, AccountEntry credit) throws SQLException {
        BankSql.reserve(branch.connection(), credit.account(), credit.amount());
    }

    private static void release(TccBranch branch, AccountEntry credit) throws SQLException {
        BankSql.reserve(branch.connection(), credit.account(), -credit.amount());
    }

    private static void confirm(TccBranch branch, AccountEntry credit) throws SQLException {
        release(branch, credit);
        BankSql.post(branch.connection(), credit);
    }
}
