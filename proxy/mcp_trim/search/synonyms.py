"""General words that tool names and searches use. None of it belongs to one server."""

from functools import cache

from mcp_trim_rules import terms

# Each line holds words that may stand for one another. A word may be on several lines.
# Chinese, Japanese and Korean words have two characters, as the index does, and lead to English names.
_ACTIONS = """
create add new make insert register generate open start post submit build file
create add 创建 新建 添加 新增 建立 作成 追加 생성 추가
get fetch retrieve read show view display see look describe detail info inspect load pull check
get read 获取 查看 读取 详情 取得 조회
list all show enumerate browse every display available 列表 列出 所有 一覧 목록
search find query lookup look locate filter discover 搜索 查询 查找 搜尋 查詢 検索 검색
update edit modify change set alter patch rename adjust configure replace correct fix switch
update edit 更新 修改 编辑 変更 수정
delete remove destroy drop erase clear purge discard trash rid wipe 删除 刪除 移除 削除 삭제
cancel abort stop terminate kill halt end 取消 停止 취소
pause suspend hold snooze mute silence freeze
resume unpause continue reactivate restart
restart reboot reload redeploy
run execute invoke trigger start launch kick perform 运行 执行 実行 실행
send post publish submit notify deliver 发送 送信 전송
copy duplicate clone fork
move transfer relocate reorder migrate
upload import attach put 上传 导入
download export save dump backup 下载 导出
enable activate turn allow
disable deactivate off block
close resolve complete finish done mark
restore recover undo revert rollback unarchive undelete reopen back
assign delegate reassign give
link connect associate attach relate bind
unlink disconnect detach unassign revoke remove
validate verify check test lint confirm
convert transform format translate render parse
calculate compute estimate count measure
analyze evaluate assess examine diagnose
compare diff difference
merge combine join
split divide separate
subscribe watch follow monitor track
unsubscribe unwatch unfollow
approve accept confirm acknowledge
reject decline deny dismiss
share invite grant
login signin authenticate auth authorize
buy purchase order provision
sort order rank arrange
write append insert type
sync synchronize refresh
"""
_THINGS = """
user member people person account profile teammate 用户 成员
me my myself current viewer whoami own authenticated
customer client buyer contact
organization org company workspace tenant
team group
issue ticket bug task 任务 问题 todo
comment note reply remark 评论
message sms text chat dm 消息
email mail inbox
folder directory dir
document doc file page 文档 文件 article
spreadsheet sheet workbook excel
presentation slide deck
image picture photo screenshot img 图片 画像
audio sound voice speech recording
attachment file upload asset
label tag category
status state health progress 状态
setting config configuration preference option 配置 设置 設定
permission access role privilege 权限
credential secret token key password
history log activity audit timeline 日志 历史
statistic stats metric analytics usage summary report
event meeting appointment
schedule calendar shift rota
reminder alert notification alarm
cost price fee pricing charge 价格
payment transaction charge pay
invoice bill billing receipt
discount coupon promo voucher
product item goods 商品
sprint cycle iteration
version revision release 版本
repository repo
application app
database db
environment env
variable var
server host machine instance vm
location place address position 地址 位置
route direction navigation
url link
webhook hook callback
phone telephone call
column field property attribute
row record entry
error failure exception crash
batch bulk multiple many several
latest recent last newest
count number total
deadline due
store shop ecommerce
shipping shipment delivery
stock inventory quantity
site website web
leave vacation holiday absence
goal objective target
revenue sales income
template preset blueprint
"""
ACTIONS = frozenset(_ACTIONS.split())


@cache
def synonyms() -> dict[str, set[str]]:
    """By stem."""
    table: dict[str, set[str]] = {}
    for line in (_ACTIONS + _THINGS).splitlines():
        stems = set(terms(line))
        for stem in stems:
            table.setdefault(stem, set()).update(stems - {stem})
    return table
