package dev.tenon.spring.internal.messaging.stream;

/** Says, in whole sentences, why the sends of a Spring Cloud Stream binding cannot take part in global transactions. */
public final class UncoveredBindingException extends Exception {
    public UncoveredBindingException(String reason) {
        super(reason);
    }
}
