package dev.tenon.spring.internal.messaging;

/** Says, in whole sentences, why the sends of a Spring Cloud Stream binding cannot take part in global transactions. */
final class UncoveredBindingException extends Exception {
    UncoveredBindingException(String reason) {
        super(reason);
    }
}
