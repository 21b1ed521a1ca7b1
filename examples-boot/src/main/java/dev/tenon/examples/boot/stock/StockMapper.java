package dev.tenon.examples.boot.stock;

import org.apache.ibatis.annotations.Mapper;
import org.apache.ibatis.annotations.Update;

@Mapper
interface StockMapper {
    @Update("UPDATE stock SET quantity = quantity - #{quantity} WHERE sku = #{sku} AND quantity >= #{quantity}")
    boolean take(String sku, int quantity);
}
