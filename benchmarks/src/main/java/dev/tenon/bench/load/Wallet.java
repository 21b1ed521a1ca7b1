package dev.tenon.bench.load;

import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import jakarta.persistence.Index;
import jakarta.persistence.Table;
import jakarta.persistence.Version;
import java.math.BigDecimal;
import java.time.LocalDate;

/** An account as an ORM's user would map it, in 20 columns. */
@Entity(name = "Wallet")
@Table(name = "wallet", indexes = @Index(columnList = "iban"))
class Wallet {
    @Id
    long id;

    @Version
    long version;

    long balance;
    String iban = "";
    String holder = "Ada Lovelace";
    String email = "ada@example.org";
    String phone = "+44 20 7946 0000";
    String street = "12 St James's Square";
    String city = "London";
    String postcode = "SW1Y 4JH";
    String country = "GB";
    String currency = "GBP";
    String status = "OPEN";
    int branch = 7;
    int riskClass = 2;
    long creditLimit = 5000;
    BigDecimal interest = new BigDecimal("1.25");
    LocalDate opened = LocalDate.of(2020, 1, 1);
    /** Not a {@code LocalDateTime}: Seata then takes every row for changed, and refuses each undo. */
    long reviewedMillis = 1_577_871_000_000L;

    String remark = "Prefers letters to telephone calls.";

    static String ibanOf(int id) {
        return "GB29NWBK" + (60_161_331_000_000L + id);
    }
}
