package dev.tenon.jdbc;

import com.google.gson.annotations.SerializedName;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** One entry of a file under {@code sql-cases}, whose README explains the fields. */
final class SqlCase {
    enum Expect {
        @SerializedName("restore")
        RESTORE,
        @SerializedName("refuse")
        REFUSE,
        @SerializedName("restore-or-refuse")
        RESTORE_OR_REFUSE
    }

    /** How much of the outcome depends on a clock or on chance, and so cannot equal the bare driver's. */
    enum Varies {
        NOTHING,
        @SerializedName("values")
        VALUES,
        @SerializedName("rows")
        ROWS
    }

    String id = "";
    Expect expect = Expect.RESTORE;
    Varies varies = Varies.NOTHING;
    List<String> only = List.of();
    List<String> setup = new ArrayList<>();
    List<Step> work = new ArrayList<>();
    List<String> check = new ArrayList<>();
    Map<String, List<String>> settings = Map.of();
    String session;
    String names = "";
    List<String> acceptTriggers = List.of();
    boolean stamped;
    List<String> stamps = List.of();
    boolean autoCommitOnly;
    boolean localOnly;
    boolean noKeys;
    List<Step> rival = List.of();
    boolean independent;

    boolean appliesTo(Target target) {
        return (only.isEmpty() || only.contains(target.engineName()) || only.contains(target.toString()))
                && (settings.isEmpty() || settings.containsKey(target.driver));
    }

    List<String> settingsFor(Target target) {
        return settings.getOrDefault(target.driver, List.of());
    }
}
