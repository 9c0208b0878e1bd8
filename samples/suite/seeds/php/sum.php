<?php
class Cart {
  public function sum(array $list) {
    foreach ($list as $k => $v) {
      if ($v > 2) { $this->total += $v * $k; }
    }
    return "sum: $this->total";
  }
}
echo (new Cart)->sum([1, 2.5, 'n' => 3]);
