package dev.tenon.spring;

import dev.tenon.spring.internal.ClientConfiguration;
import dev.tenon.spring.internal.actuate.ActuatorConfiguration;
import dev.tenon.spring.internal.http.HttpConfiguration;
import dev.tenon.spring.internal.jdbc.JdbcConfiguration;
import dev.tenon.spring.internal.messaging.MessagingConfiguration;
import dev.tenon.spring.internal.rpc.GrpcConfiguration;
import dev.tenon.spring.internal.tcc.TccConfiguration;
import dev.tenon.spring.internal.transaction.TransactionConfiguration;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.context.annotation.Import;

/** Sets up a {@code Tenon} bean, the annotations, and each integration whose library is on the class path. */
@AutoConfiguration
@Import({
    ClientConfiguration.class,
    TransactionConfiguration.class,
    JdbcConfiguration.class,
    TccConfiguration.class,
    MessagingConfiguration.class,
    HttpConfiguration.class,
    GrpcConfiguration.class,
    ActuatorConfiguration.class
})
public class TenonAutoConfiguration {}
